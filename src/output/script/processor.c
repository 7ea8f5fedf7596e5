#include "output/script/processor.h"

#include "output/script/options.h"
#include "perfdata/register_names.h"
#include "unwind/architecture.h"

#include <inttypes.h>

/* The bit field of struct perf_branch_entry that starts `first` bits into its declaration. */
static unsigned branch_field(uint64_t flags, bool swap, unsigned first, unsigned width)
{
    const unsigned shift = swap != HOST_IS_BIG_ENDIAN ? 64 - first - width : first;
    return (unsigned)(flags >> shift) & ((1U << width) - 1);
}

static void append_branches(const struct resolved_sample *sample, struct buffer *out)
{
    static const char *const types[16] = {"-",   "COND",    "UNCOND", "IND",       "CALL",     "IND_CALL",
                                          "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET",
                                          "IRQ", "SERROR",  "NO_TX",  "-"};
    static const char *const speculations[4] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
                                                "SPEC_CORRECT_PATH"};
    const bool swap = sample->sample->swap;
    struct cursor entries = cursor_over(sample_branches(sample->record, sample->sample), swap);
    while (cursor_left(&entries)) {
        const uint64_t from = cursor_u64(&entries), to = cursor_u64(&entries), flags = cursor_u64(&entries);
        buffer_printf(out, " 0x%" PRIx64 "/0x%" PRIx64 "/%c/%c/%c/%u/%s/%s ", from, to,
                      "-MPM"[branch_field(flags, swap, 0, 1) | branch_field(flags, swap, 1, 1) << 1],
                      "-X"[branch_field(flags, swap, 2, 1)], "-A"[branch_field(flags, swap, 3, 1)],
                      branch_field(flags, swap, 4, 16), types[branch_field(flags, swap, 20, 4)],
                      speculations[branch_field(flags, swap, 24, 2)]);
    }
}

static void append_registers(enum arch arch, const struct sample *sample, struct buffer *out)
{
    if (!sample->register_abi)
        return;
    buffer_printf(out, " ABI:%d ", (int)sample->register_abi);
    struct cursor values = cursor_over(sample->user_registers, sample->swap);
    for (uint64_t mask = sample->event->user_register_mask; mask; mask &= mask - 1) {
        const char *name = register_name(arch, (unsigned)__builtin_ctzll(mask));
        buffer_printf(out, "%5s:0x%" PRIx64 " ", name ? name : "unknown", cursor_u64(&values));
    }
}

/* A sample does not tell ARM code from Thumb, so those get none. */
static void append_instruction(const struct unwound *unwound, struct buffer *out)
{
    struct binary *binary = unwound->count ? binary_of(unwound->frames[0].module) : NULL;
    const struct elf_image *image = binary && !unwound->frames[0].in_kernel ? binary_code(binary) : NULL;
    uint64_t address;
    const struct architecture *architecture = architecture_of_image(image);
    if (!architecture || architecture->isa_bit ||
        !elf_offset_to_address(image, unwound->frames[0].offset, &address))
        return;
    const struct span code = elf_bytes_at(image, address);
    struct instruction instruction;
    if (!instruction_decode(architecture->isa, code, address, &instruction))
        return;
    buffer_append_string(out, " insn:");
    for (size_t i = 0; i < instruction.size; i++)
        buffer_printf(out, " %02x", code.data[i]);
}

void processor_state_append(unsigned fields, enum arch kernel_arch, const struct resolved_sample *sample,
                            struct buffer *out)
{
    if (fields & FIELD_UREGS)
        append_registers(kernel_arch, sample->sample, out);
    if (fields & FIELD_BRSTACK)
        append_branches(sample, out);
    if (fields & FIELD_INSN)
        append_instruction(sample->unwound, out);
}
