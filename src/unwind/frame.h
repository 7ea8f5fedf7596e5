/* What unwinding yields. */
#pragma once

#include "locate/binary.h"

enum frame_kind {
    FRAME_INTERRUPTED, /* the offset is of the next instruction to run: the first frame, or one above a signal
                        */
    FRAME_CALLING,     /* the offset is a return address */
    FRAME_GAP,         /* stands for callers that are missing and cannot be known */
};

/* How the frame was found. */
enum frame_source {
    SOURCE_SAMPLE,
    SOURCE_KERNEL_CHAIN,
    SOURCE_LINK_REGISTER,
    SOURCE_SIGNAL,
    SOURCE_CFI,
    SOURCE_SFRAME,
    SOURCE_STUB,
    SOURCE_EXIDX,
    SOURCE_ANALYSIS,
    SOURCE_FRAME_RECORD,
    SOURCE_STITCHED, /* inferred from other samples */
};

struct frame {
    struct binary *binary; /* null in a gap, and where nothing was mapped */
    uint64_t offset;       /* without the Thumb bit; the address itself where nothing was mapped */
    uint64_t address;      /* in the process or kernel */
    uint64_t sp;           /* on unwinding a snapshot; else zero */
    uint8_t kind;          /* enum frame_kind */
    uint8_t source;        /* enum frame_source */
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
    END_BROKEN_CHAIN, /* code without frame pointers ended the kernel's chain */
    END_FRAME_LAYOUT, /* 32-bit ARM frames that the kernel cannot walk: only snapshots help */
    END_DEPTH_LIMIT,  /* --max-stack */
    END_KERNEL_LIMIT, /* kernel.perf_event_max_stack */
    END_NOT_RECORDED, /* the sample has neither a user chain nor a snapshot */
    END_COUNT,
};
