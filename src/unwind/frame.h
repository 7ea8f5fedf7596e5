/* What unwinding yields. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum frame_kind {
    FRAME_INTERRUPTED, /* the offset is of the next instruction to run: the first frame, or one above a signal
                        */
    FRAME_CALLING,     /* the offset is a return address */
    FRAME_GAP,         /* stands for callers that are missing and cannot be known */
    FRAME_STATE, /* never from the unwinder: it ends the stack of a wait, and the offset is the thread's state
                  */
};

/* How the frame was found. */
enum frame_source {
    SOURCE_SAMPLE,
    SOURCE_KERNEL_CHAIN,
    SOURCE_LBR,
    SOURCE_LINK_REGISTER,
    SOURCE_SIGNAL,
    SOURCE_CFI,
    SOURCE_SFRAME,
    SOURCE_PCLNTAB,
    SOURCE_STUB,
    SOURCE_EXIDX,
    SOURCE_ANALYSIS,
    SOURCE_FRAME_RECORD,
    SOURCE_STITCHED, /* inferred from other samples */
    SOURCE_COUNT,
};

/* A frame's `via` is its source, or a higher number for the runtime whose special knowledge gave it. Those
 * numbers change from release to release; the names do not. */
uint8_t via_count(void);
const char *via_name(uint8_t via);

struct frame {
    struct module *module; /* null in a gap, and where nothing was mapped */
    uint64_t offset;       /* without the Thumb bit; the address itself where nothing was mapped */
    uint64_t address;      /* in the process or kernel */
    uint64_t sp;           /* on unwinding a snapshot; else zero */
    uint8_t kind;          /* enum frame_kind */
    uint8_t via;
    bool in_kernel;
};

/* An offset within the instruction to blame: a return address lies just past its call. */
static inline uint64_t frame_blamed_offset(uint64_t offset, enum frame_kind kind)
{
    return offset - (kind == FRAME_CALLING);
}

enum stack_end {
    END_ROOT,           /* it reached the code that starts its program or thread */
    END_TRUNCATED,      /* the snapshot was too small */
    END_BINARY_MISSING, /* also for a kernel's chain that could not be checked for want of a binary */
    END_BUILD_ID_MISMATCH,
    END_NO_RULE,
    END_BAD_MEMORY,
    END_BROKEN_CHAIN,   /* code without frame pointers ended the kernel's chain */
    END_FRAME_LAYOUT,   /* 32-bit ARM frames that the kernel cannot walk: only snapshots help */
    END_DEPTH_LIMIT,    /* --max-stack */
    END_KERNEL_LIMIT,   /* kernel.perf_event_max_stack */
    END_NOT_RECORDED,   /* the sample has neither a user chain nor a snapshot */
    END_STACK_SWITCH,   /* the callers are on another stack, which the sample does not hold */
    END_LBR,            /* the processor's record of calls holds no more, or went out of step */
    END_UNTOUCHED_PAGE, /* the kernel's copy stopped early; to the walk itself that is END_BAD_MEMORY */
    END_COUNT,
};

struct unwound {
    const struct frame *frames; /* innermost first, kernel before user */
    size_t count;
    enum stack_end end;
    struct module *blamed; /* in which it ended or was left unchecked; may be null */
    bool has_gap;
    bool ends_at_signal;      /* in a signal trampoline, whose rule needs no file */
    bool lacks_link_register; /* a gap that a sampled link register would have filled */
    bool lacks_snapshot;      /* a recorder unwound it, and could not keep the snapshot that might mend it */
    uint64_t stack_needed;    /* if it ended at a read beyond the snapshot: the size that was wanted */
};
