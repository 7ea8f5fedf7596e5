#include "unwind/sites/stubs.h"

#include "unwind/analysis/replay.h"
#include "unwind/analysis/straight_run.h"

enum {
    MAX_HEADER_SIZE = 32,
};

bool is_in_stubs(const struct code *code, uint64_t address)
{
    return elf_plt_section_at(code->image, address) != NULL;
}

/* Runs the straight code at `start`, and keeps the state at `goal`. Tells whether that code takes any stack.
 */
static bool run_stub(const struct code *code, uint64_t start, uint64_t goal, bool stops_at_jump,
                     struct replayed *at_goal)
{
    at_goal->confidence = CONFIDENCE_NONE;
    struct straight_run run;
    straight_run_start(&run, code, (struct position){start, code->architecture->isa});
    while (straight_run_next(&run) && run.at.address - start < MAX_HEADER_SIZE) {
        if (run.at.address == goal)
            *at_goal = (struct replayed){.confidence = CONFIDENCE_PROVEN, .machine = run.machine};
        if (stops_at_jump && ends_block(&run.instruction))
            break;
    }
    return machine_sp_change(&run.machine, code->architecture) < 0;
}

/* Whether the code is the header that calls the lazy resolver: unlike an entry, it pushes and then jumps away
 * through a pointer. */
static bool is_lazy_header(const struct code *code, const struct elf_section *section, uint64_t goal,
                           struct replayed *at_goal)
{
    return strcmp(section->name, ".plt") == 0 && run_stub(code, section->address, goal, true, at_goal);
}

bool find_stub_rule(const struct code *code, uint64_t address, struct rule *rule)
{
    const struct architecture *architecture = code->architecture;
    const struct elf_section *section = elf_plt_section_at(code->image, address);
    if (!section)
        return false;
    rule_init(rule, architecture, SOURCE_STUB);

    struct replayed state;
    if (is_lazy_header(code, section, address, &state)) {
        const bool in_header = state.confidence != CONFIDENCE_NONE;
        if (!in_header && architecture->lazy_stub_size)
            run_stub(code, address - (address - section->address) % architecture->lazy_stub_size, address,
                     false, &state);
        if (state.confidence != CONFIDENCE_NONE && !replayed_rule(&state, code, rule))
            return false;
        rule->cfa.offset += in_header ? architecture->stub_header_pushed : 0;
        rule->source = SOURCE_STUB;
    }
    rule_finish(rule, architecture);
    return true;
}
