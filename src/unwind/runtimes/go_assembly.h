/* Go's table describes a function in assembly as if the compiler had laid out its frame. This follows what
 * its instructions really do: those of the runtime change stacks, and save lr wherever they like. */
#pragma once

#include "elf/go/pclntab.h"
#include "unwind/analysis/code.h"

/* What is true on all paths to an instruction. Offsets count from sp at the function's entry. */
struct go_frame {
    bool is_reached;
    bool is_switched; /* sp may point into another stack, or have been realigned */
    bool has_lr;      /* which still holds the return address */
    enum go_frame_pointer {
        GO_POINTER_CALLERS,
        GO_POINTER_LINKED,
        GO_POINTER_OTHER,
    } pointer;
    int32_t sp;
    int32_t saved_lr, saved_pointer; /* zero if they are not saved */
    uint8_t keeper;                  /* a register from which sp will be restored, or NO_REGISTER */
    int32_t kept_sp;
};

/* `address` is that of the next instruction to run, or a return address. */
struct go_frame go_assembly_frame(const struct code *code, const struct go_function *function,
                                  uint64_t address, bool is_calling);
