#include "unwind/arch/lr_generated.h"

#include "unwind/tables/dwarf_codes.h"

#define BYTES_32(value) \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), (uint8_t)((value) >> 24)
#define CONSTANT(value) DW_OP_const8u, BYTES_32(value), BYTES_32((value) >> 32)

/* In a linked function, the link register is either what its record holds, or left by a call of its own. */
void add_link_register_rule(const struct generated_site *generated)
{
    const struct architecture *architecture = generated->site->architecture;
    const struct record_layout *record = &architecture->generated_record;
    const unsigned lr = architecture->lr;
    const uint64_t start = generated->function.address, end = start + generated->function.size;
    // clang-format off
    const uint8_t if_neither[] = {
        0, REGISTER_PLUS(lr, 0),
        REGISTER_PLUS(lr, 0), WORD_AT(record->pointer, record->return_address), DW_OP_ne, DW_OP_mul,
        REGISTER_PLUS(lr, 0), CONSTANT(start), DW_OP_le,
        REGISTER_PLUS(lr, 0), CONSTANT(end), DW_OP_gt, DW_OP_or, DW_OP_mul,
    };
    // clang-format on
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_LINK_REGISTER);
    add_tested_rule(generated, &rule, (struct span){if_neither, sizeof if_neither});
}
