#include "unwind/sites/signals.h"

static bool starts_at(const struct code *code, const struct signal_trampoline *trampoline, uint64_t address)
{
    const struct span bytes = code_from(code, address);
    return bytes.size && bytes.data[0] == trampoline->code[0] &&
           span_starts_with(bytes, (struct span){trampoline->code, trampoline->size});
}

const struct signal_trampoline *find_trampoline(const struct code *code, uint64_t address,
                                                bool is_interrupted)
{
    for (size_t i = 0; i < code->architecture->trampoline_count; i++) {
        const struct signal_trampoline *trampoline = &code->architecture->trampolines[i];
        if (starts_at(code, trampoline, address) ||
            (is_interrupted && starts_at(code, trampoline, address - trampoline->first_size)))
            return trampoline;
    }
    return NULL;
}

static unsigned register_in_context(const struct architecture *architecture, unsigned index)
{
    return architecture->context_order ? architecture->context_order[index] : index;
}

static struct location slot_at(const struct architecture *architecture,
                               const struct signal_trampoline *trampoline, unsigned index)
{
    return location_memory(architecture->sp,
                           (int32_t)(trampoline->context + index * architecture->word_size));
}

struct location signal_context_slot(const struct architecture *architecture,
                                    const struct signal_trampoline *trampoline, unsigned number)
{
    unsigned index = 0;
    while (register_in_context(architecture, index) != number)
        index++;
    return slot_at(architecture, trampoline, index);
}

void make_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                      struct rule *rule)
{
    rule_init(rule, architecture, SOURCE_SIGNAL);
    for (unsigned i = 0; i < architecture->context_count; i++) {
        const unsigned number = register_in_context(architecture, i);
        const struct location saved = slot_at(architecture, trampoline, i);
        if (number == architecture->pc)
            rule->return_address = saved;
        else if (number == architecture->sp)
            rule->cfa = saved;
        else if (number != NO_REGISTER)
            rule->registers[number] = saved;
    }
    rule_finish(rule, architecture);
}

void add_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                     struct candidates *candidates)
{
    struct rule rule;
    make_signal_rule(architecture, trampoline, &rule);
    candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
}
