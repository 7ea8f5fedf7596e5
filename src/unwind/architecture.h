/* The descriptor of an architecture, which a folder in arch/ provides. Registers go by their DWARF numbers.
 */
#pragma once

#include "isa/instruction.h"
#include "unwind/module.h"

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

/* For when the vDSO is not at hand. */
struct vdso_style {
    /* If it keeps frame records: the most that a function pushes before it has linked one. Else zero. */
    uint8_t pushed_unlinked;
    bool has_leaf_frames; /* a function may take stack and leave its return address in the link register */
    bool saves_lr_lowest; /* below a frame's locals */
    /* Where it holds the signal trampolines: bits of a word in each signal's context, which show that it is
     * one. */
    uint32_t mark_mask, mark;
    int16_t mark_offset;
};

/* Where the kernel puts a register in a sample. */
struct register_slot {
    uint8_t slot, number;
};

struct architecture {
    enum arch id;
    uint8_t word_size;

    /* Where there are two instruction sets, `isa_bit` in a code pointer selects the alternate one. Else it is
     * zero, and the two are the same. */
    enum isa isa, alternate_isa;
    uint8_t isa_bit;
    const uint8_t *call_sizes; /* of call instructions, likeliest first, ending in zero */

    uint8_t sp, pc;
    uint8_t lr;               /* NO_REGISTER where a call pushes its return address */
    uint32_t millicode_links; /* in which a helper is called that leaves the link register alone */
    uint32_t callee_saved;
    uint32_t result_registers; /* required with a link register */
    uint32_t frame_pointers;
    uint8_t loose_frame_pointer;  /* one that points anywhere in its frame, or NO_REGISTER */
    uint32_t frame_bases;         /* registers through which a function may find its own frame */
    uint32_t veneer_registers;    /* in which a linker's veneer works out where to jump */
    uint32_t exception_registers; /* __builtin_eh_return_data_regno() */
    uint8_t call_alignment;       /* that sp has at a call, but need not have at a function's entry; else 1 */

    struct record_layout generated_record; /* the one that JIT compilers build */
    struct record_layout record;           /* the one that the kernel follows */
    enum stack_end unlinked_end;           /* of a chain that ends in a function without such a record */

    /* Where there is no entry for a register, its slot is its number if below `identity_slots`. */
    const struct register_slot *slots;
    uint8_t slot_count, identity_slots;

    /* With signed pointers: the address widths to try, ascending, ending in zero. Else null. */
    const uint8_t *address_widths;

    const struct signal_trampoline *trampolines;
    uint8_t trampoline_count;
    const uint8_t
        *context_order; /* the registers of a signal's context, or NO_REGISTER; null if in order of number */
    uint8_t context_count;
    struct vdso_style vdso;

    /* Where the kernel has functions without a frame in every task, with no file and perhaps no mapping. */
    uint32_t kernel_leaves, kernel_leaves_size;

    uint8_t system_call_register, system_call_result;
    uint8_t thread_exit_call, signal_mask_call; /* the numbers of exit and rt_sigprocmask */

    uint8_t lazy_stub_size;     /* of PLT entries that push a word; else zero */
    uint8_t stub_header_pushed; /* bytes that such an entry has pushed when it jumps to the PLT's header */

    const struct table_format *tables[MAX_TABLE_FORMATS]; /* in the order in which they are asked */
    uint8_t sframe_abi;

    /* Each of these folders declares the hooks that it calls, in its hooks.h. */
    const struct analysis_hooks *analysis;
    const struct site_hooks *sites;
    const struct chain_hooks *chains;
};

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
