#include "unwind/rule.h"

_Static_assert(sizeof(struct rule) == 24 + sizeof(struct span) + GENERAL_REGISTERS * sizeof(struct location),
               "rules are interned by their bytes");

void rule_init(struct rule *rule, const struct architecture *architecture, enum frame_source source)
{
    const bool in_register = has_link_register(architecture);
    *rule = (struct rule){
        .cfa = location_value(architecture->sp, in_register ? 0 : architecture->word_size),
        .return_address = in_register ? location_value(architecture->lr, 0)
                                      : location_memory(REGISTER_CFA, -architecture->word_size),
        .source = (uint8_t)source,
    };
}

void rule_init_as_root(struct rule *rule, const struct architecture *architecture)
{
    rule_init(rule, architecture, SOURCE_ANALYSIS);
    rule->return_address = (struct location){.kind = LOCATION_UNDEFINED};
}

void rule_init_from_record(struct rule *rule, const struct architecture *architecture,
                           const struct record_layout *record)
{
    rule_init(rule, architecture, SOURCE_FRAME_RECORD);
    rule->cfa = location_value(record->pointer, record->cfa);
    rule->return_address = location_memory(record->pointer, record->return_address);
    rule->registers[record->pointer] = location_memory(record->pointer, record->saved_pointer);
    rule_finish(rule, architecture);
}

void rule_forget_registers(struct rule *rule, uint32_t registers)
{
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(registers, number))
            rule->registers[number] = (struct location){.kind = LOCATION_UNDEFINED};
}

static void rebase_on_cfa(struct location *location, struct location cfa)
{
    const int64_t offset = (int64_t)location->offset - cfa.offset;
    if (location->kind == LOCATION_MEMORY && cfa.kind == LOCATION_VALUE && location->base == cfa.base &&
        fits_offset(offset))
        *location = location_memory(REGISTER_CFA, (int32_t)offset);
}

void rule_finish(struct rule *rule, const struct architecture *architecture)
{
    const bool is_millicode = rule->return_address.kind == LOCATION_VALUE &&
                              register_in(architecture->millicode_links, rule->return_address.base);
    if (has_link_register(architecture) && rule->source != SOURCE_SIGNAL && !is_millicode)
        rule->registers[architecture->lr] =
            (struct location){.kind = LOCATION_UNDEFINED}; /* the call overwrote it */

    rebase_on_cfa(&rule->return_address, rule->cfa);
    rule->has_expression = location_is_expression(rule->cfa) || location_is_expression(rule->return_address);
    rule->changed = 0;
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        struct location *location = &rule->registers[number];
        if (location->kind == LOCATION_SAME)
            continue;
        if (location_equals(*location, location_value(number, 0))) {
            *location = (struct location){0};
            continue;
        }
        rebase_on_cfa(location, rule->cfa);
        rule->changed |= REGISTER_BIT(number);
        rule->has_expression |= location_is_expression(*location);
    }
    rule->saves_sp = register_in(rule->changed, architecture->sp) && rule->source != SOURCE_SIGNAL;
    if (!rule->has_expression)
        rule->expressions = (struct span){0};
}

bool rule_agrees(const struct rule *a, const struct rule *b)
{
    return location_equals(a->cfa, b->cfa) && location_equals(a->return_address, b->return_address);
}
