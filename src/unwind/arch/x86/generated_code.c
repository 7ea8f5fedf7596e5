/* Generated functions that were interrupted outside their frame record, and whose code is not known. */
#include "unwind/arch/x86/x86.h"
#include "unwind/tables/dwarf_codes.h"

enum {
    USUAL_PROLOGUE_SIZE = 10, /* as in HotSpot */
};

/* The return address is on top of the stack, or under a frame pointer that was pushed a moment ago. This
 * early in a function, no slot has been reserved that could hold an old return address. */
static void add_prologue_rules(const struct generated_site *generated)
{
    const struct architecture *architecture = generated->site->architecture;
    const unsigned sp = architecture->sp, fp = architecture->generated_record.pointer;
    const uint8_t word = architecture->word_size;
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_ANALYSIS);
    rule_finish(&rule, architecture);
    candidates_add(generated->candidates, &rule, CONFIDENCE_PROVEN);

    const uint8_t if_just_pushed[] = {0,        WORD_AT(sp, word), WORD_AT(sp, 0), REGISTER_PLUS(fp, 0),
                                      DW_OP_eq, DW_OP_mul};
    rule.cfa.offset += word;
    add_tested_rule(generated, &rule, (struct span){if_just_pushed, sizeof if_just_pushed});
}

/* Where frames are aligned as the ABI asks, sp is off that alignment only with a return address on top. */
static void add_misalignment_rule(const struct generated_site *generated)
{
    const struct architecture *architecture = generated->site->architecture;
    const unsigned sp = architecture->sp, fp = architecture->generated_record.pointer;
    const uint8_t word = architecture->word_size,
                  mask = (uint8_t)(DW_OP_lit0 + architecture->call_alignment - 1);
    // clang-format off
    const uint8_t if_only_sp_is_off[] = {
        0, WORD_AT(sp, 0),
        REGISTER_PLUS(sp, word), REGISTER_PLUS(fp, 0), DW_OP_or, mask, DW_OP_and, DW_OP_lit0, DW_OP_eq, DW_OP_mul,
    };
    // clang-format on
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_ANALYSIS);
    add_tested_rule(generated, &rule, (struct span){if_only_sp_is_off, sizeof if_only_sp_is_off});
}

static bool may_be_in_prologue(const struct generated_site *generated)
{
    return generated->address - generated->function.address <=
           (generated->prologue_size ? generated->prologue_size : USUAL_PROLOGUE_SIZE);
}

void x86_add_unlinked_rules(const struct generated_site *generated)
{
    if (may_be_in_prologue(generated))
        add_prologue_rules(generated);
    else if (!generated->misaligns_frames)
        add_misalignment_rule(generated);
}

enum record_state x86_record_state_without_code(const struct generated_site *generated)
{
    return may_be_in_prologue(generated) || generated->lacks_record ? RECORD_CALLER_LOST : RECORD_LINKED;
}
