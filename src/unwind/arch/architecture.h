/* All that the unwinder knows about an architecture. Registers go by their DWARF numbers. */
#pragma once

#include "elf/image.h"
#include "isa/instruction.h"

enum {
    GENERAL_REGISTERS = 32,
    NO_REGISTER = 0xff,
};

#define REGISTER_BIT(number) (UINT32_C(1) << (number))

/* Where a function keeps its caller's frame pointer and its return address, in bytes from its frame pointer.
 */
struct record_layout {
    uint8_t pointer; /* the register */
    int8_t saved_pointer, return_address;
    int8_t cfa; /* as far as the layout fixes it */
};

/* The code that a signal handler returns to: two instructions that make the sigreturn system call. */
struct signal_trampoline {
    uint8_t code[9];
    uint8_t size, first_size;
    uint16_t context; /* from sp to the saved registers */
};

/* One of the registers that perf can sample. */
struct sampled_register {
    uint8_t slot, number;
};

struct architecture {
    enum arch id;
    enum isa isa;
    uint8_t word_size;
    bool has_thumb; /* bit 0 of a code address selects ISA_THUMB */

    uint8_t sp, pc;
    uint8_t lr; /* NO_REGISTER where a call pushes its return address */
    uint32_t callee_saved;
    uint32_t frame_pointers;
    uint32_t veneer_registers;    /* in which a linker's veneer works out where to jump */
    uint32_t exception_registers; /* in which the C++ runtime's "return" hands an exception over */
    uint32_t frame_bases;         /* registers through which a function may find its own frame */
    uint8_t call_alignment;       /* of sp at a call, where that tells something; else zero */
    uint8_t max_taken_before_lr;  /* stack that a prologue takes before it saves lr; zero for any amount */
    bool has_register_sets;       /* frames can hold argument registers and sp: varargs, APCS, exceptions */
    bool return_restores_lr;      /* so after a call, lr points just past it */
    bool cfi_skips_epilogues; /* some compilers' CFI is true only from the end of a prologue to an epilogue */

    struct record_layout generated_record; /* the one that JIT compilers build */
    struct record_layout record;           /* the one that the kernel follows */
    bool has_other_records;                /* compilers build others, of which the kernel makes garbage */

    /* Where there is no entry for a register, its slot is its number if below `identity_slots`. */
    const struct sampled_register *sampled;
    uint8_t sampled_count, identity_slots;

    const uint8_t
        *address_widths; /* with signed pointers: widths to try, ascending, ending in zero; else null */

    const struct signal_trampoline *trampolines;
    uint8_t trampoline_count;
    const uint8_t *context_order; /* the registers of a signal's context; null if in order of number */
    uint8_t context_count;

    uint8_t system_call_register;
    uint8_t thread_exit_call; /* its number */
    /* Where the kernel gives a signal a frame record of the interrupted frame pointer and link register: the
     * system calls that send or unblock a signal, ending in zero. Else null. */
    const uint8_t *signalling_calls;

    uint8_t lazy_stub_size;     /* of PLT entries that push a word; else zero */
    uint8_t stub_header_pushed; /* bytes that such an entry has pushed when it jumps to the PLT's header */
};

extern const struct architecture architecture_x86_64, architecture_arm64, architecture_arm;

/* Null for ARCH_UNKNOWN. */
const struct architecture *architecture_of(enum arch arch);
/* Null also for a null image, a big-endian one, and one with another word size, such as x32. */
const struct architecture *architecture_of_image(const struct elf_image *image);

static inline bool register_in(uint32_t registers, unsigned number)
{
    return number < GENERAL_REGISTERS && registers >> number & 1;
}

static inline bool has_link_register(const struct architecture *architecture)
{
    return architecture->lr != NO_REGISTER;
}
