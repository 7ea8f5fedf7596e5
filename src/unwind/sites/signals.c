#include "unwind/sites/signals.h"

#include "unwind/analysis/straight_run.h"

enum {
    MAX_SIGNAL_DISTANCE = 64,
};

static bool starts_at(const struct code *code, const struct signal_trampoline *trampoline, uint64_t address)
{
    return span_starts_with(code_from(code, address), (struct span){trampoline->code, trampoline->size});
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

uint16_t distance_to_own_signal(const struct code *code, struct position at)
{
    const struct architecture *architecture = code->architecture;
    struct straight_run run;
    straight_run_start(&run, code, at);
    do {
        if (!straight_run_next(&run) || run.at.address - at.address >= MAX_SIGNAL_DISTANCE)
            return 0;
    } while (run.instruction.flow == FLOW_NEXT);
    for (const uint8_t *number = architecture->signalling_calls; *number; number++)
        if (run.instruction.flow == FLOW_SYSTEM_CALL &&
            machine_holds(&run.machine, architecture->system_call_register, *number))
            return (uint16_t)(run.at.address + run.instruction.size - at.address);
    return 0;
}

void add_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                     struct candidates *candidates)
{
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_SIGNAL);
    for (unsigned i = 0; i < architecture->context_count; i++) {
        const unsigned number = architecture->context_order ? architecture->context_order[i] : i;
        const struct location saved =
            location_memory(architecture->sp, (int32_t)(trampoline->context + i * architecture->word_size));
        if (number == architecture->pc)
            rule.return_address = saved;
        else if (number == architecture->sp)
            rule.cfa = saved;
        else
            rule.registers[number] = saved;
    }
    rule_finish(&rule, architecture);
    candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
}
