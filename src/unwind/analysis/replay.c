#include "unwind/analysis/replay.h"

#include "unwind/analysis/hooks.h"
#include "unwind/analysis/lookback.h"
#include "unwind/tables/tables.h"

enum {
    BUDGET = 16384,
    BUDGET_OF_ALL_STARTS = 4 * BUDGET,
    MAX_FUNCTIONS_TRIED = 3,
    MAX_DISTANCE_PAST_GOAL = 64 << 10,
};

bool machine_is_linked(const struct machine *machine, const struct code *code)
{
    const struct architecture *architecture = code->architecture;
    const struct record_layout *record = &architecture->record;
    const struct value fp = machine->registers[record->pointer];
    if (!value_is_based_on(fp, architecture->sp))
        return false;
    const struct value saved_fp = machine_load(machine, code, value_add(code, fp, record->saved_pointer));
    const struct value saved_return =
        machine_load(machine, code, value_add(code, fp, record->return_address));
    const struct value return_address = has_link_register(architecture)
                                            ? value_initial(architecture->lr)
                                            : (struct value){VALUE_LOADED, architecture->sp, 0, 0};
    return value_equals(saved_fp, value_initial(record->pointer)) &&
           value_equals(saved_return, return_address);
}

static bool is_impossible(const struct explorer *explorer, bool start_is_sure)
{
    const struct architecture *architecture = explorer->code->architecture;
    return machine_sp_change(&explorer->path.machine, architecture) > 0 ||
           architecture->analysis->is_impossible(explorer, start_is_sure);
}

static void answer(const struct path *path, enum confidence confidence, struct replayed *replayed)
{
    if (confidence <= replayed->confidence)
        return;
    replayed->confidence = confidence;
    replayed->machine = path->machine;
}

static bool is_at_goal(const struct explorer *explorer, const struct replay_query *query)
{
    const uint64_t address = explorer->path.at.address;
    if (query->stops_at_call)
        return is_call(&explorer->instruction);
    if (!query->is_return_address)
        return address == query->goal.address;
    return is_any_call(&explorer->instruction) && address + explorer->instruction.size == query->goal.address;
}

static bool dispatches_within_frame(const struct explorer *explorer)
{
    const unsigned sp = explorer->code->architecture->sp;
    const uint8_t flow = explorer->instruction.flow;
    return (flow == FLOW_JUMP_INDIRECT || flow == FLOW_JUMP_TABLE) && explorer->path.had_frame &&
           !value_equals(explorer->path.machine.registers[sp], value_initial(sp));
}

/* Any block would do as the start of a function, up to the point where that takes a frame. So a goal before
 * that point counts only if a proper prologue and a body come after it. */
static bool leads_to_prologue(struct explorer *explorer)
{
    explorer_drop_others(explorer);
    do {
        if (explorer->path.is_doubtful || is_impossible(explorer, false))
            continue;
        if (is_call(&explorer->instruction) || dispatches_within_frame(explorer))
            return true;
        explorer_execute(explorer);
        explorer_follow(explorer);
    } while (explorer_next(explorer));
    return false;
}

static void replay_from(struct explorer *explorer, const struct code *code, uint64_t start,
                        const struct replay_query *query, struct replayed *replayed)
{
    const struct path *path = &explorer->path;
    const bool start_is_sure = query->start && !query->doubts_start,
               stops_when_linked = query->stops_when_linked && start_is_sure;
    replayed->confidence = CONFIDENCE_NONE;
    replayed->start = start;
    replayed->rival_start = 0;
    replayed->is_function = false;

    explorer_start(explorer, code, (struct position){start, query->goal.isa}, BUDGET);
    while (explorer_next(explorer)) {
        const uint64_t address = path->at.address;
        if (address > query->goal.address + MAX_DISTANCE_PAST_GOAL || address < start ||
            is_impossible(explorer, start_is_sure))
            continue;
        if (path->is_past_goto && !start_is_sure)
            continue; /* it could only repeat the guess that was made at the goto */
        if (is_at_goal(explorer, query)) {
            if (start_is_sure || path->had_frame) {
                answer(path,
                       path->is_suspect && !start_is_sure ? CONFIDENCE_GUESS
                       : path->is_doubtful                ? CONFIDENCE_LIKELY
                                                          : CONFIDENCE_PROVEN,
                       replayed);
                return;
            }
            const struct path at_goal = *path;
            if (leads_to_prologue(explorer))
                answer(&at_goal, CONFIDENCE_LIKELY, replayed);
            return;
        }
        if (stops_when_linked && machine_is_linked(&path->machine, code)) {
            answer(path, CONFIDENCE_GUESS, replayed);
            continue;
        }
        if (!stops_when_linked && dispatches_within_frame(explorer))
            answer(path, CONFIDENCE_GUESS, replayed);
        replayed->is_function |= is_call(&explorer->instruction) || replayed->confidence != CONFIDENCE_NONE;
        explorer_execute(explorer);
        explorer_follow(explorer);
    }
}

/* Where no saving of lr marks a prologue, a block that begins with a push passes for one. Its true function
 * begins earlier, and reaches the goal too. */
static void try_earlier_starts(struct explorer *explorer, struct start_finder *finder,
                               const struct replay_query *query, struct replayed *replayed)
{
    uint32_t spent = 0;
    for (uint64_t start; spent < BUDGET && !machine_is_linked(&replayed->machine, finder->code) &&
                         start_finder_next(finder, &start);) {
        struct replayed attempt;
        replay_from(explorer, finder->code, start, query, &attempt);
        spent += BUDGET - explorer->budget;
        /* The function before can run into this one, through a call that does not return. */
        struct instruction call;
        const bool follows_call =
            find_call_before(finder->code, (struct position){replayed->start, query->goal.isa}, &call);
        if (attempt.confidence >= (follows_call ? CONFIDENCE_PROVEN : replayed->confidence))
            *replayed = attempt;
        else if (follows_call && attempt.confidence == CONFIDENCE_LIKELY &&
                 finder->code->architecture->analysis->pushes_arguments)
            replayed->rival_start = start;
        else if (attempt.is_function && attempt.confidence == CONFIDENCE_NONE)
            return;
    }
}

/* An exidx entry covers whole functions, so none runs on past its end. A call that never returns may. */
static bool lies_in_earlier_entry(const struct code *code, uint64_t start, const struct replay_query *query)
{
    struct table_entry entry;
    return code->module && tables_find(code->module, start, &entry, NULL) && !entry.is_one_function &&
           query->goal.address - query->is_return_address >= entry.end;
}

void replay(struct explorer *explorer, const struct code *code, const struct replay_query *query,
            struct replayed *replayed)
{
    if (query->start) {
        replay_from(explorer, code, query->start, query, replayed);
        return;
    }
    replayed->confidence = CONFIDENCE_NONE;
    struct start_finder finder;
    start_finder_init(&finder, code, query->goal, !query->is_return_address);
    uint32_t spent = 0, functions = 0;
    for (uint64_t start; spent < BUDGET_OF_ALL_STARTS && functions < MAX_FUNCTIONS_TRIED &&
                         replayed->confidence < CONFIDENCE_LIKELY && start_finder_next(&finder, &start) &&
                         !lies_in_earlier_entry(code, start, query);) {
        struct replayed attempt;
        replay_from(explorer, code, start, query, &attempt);
        spent += BUDGET - explorer->budget;
        /* Only the nearest function can hold a goal that none reaches. */
        if (attempt.confidence > (functions ? CONFIDENCE_GUESS : replayed->confidence))
            *replayed = attempt;
        functions += attempt.is_function;
    }
    if (replayed->confidence >= CONFIDENCE_LIKELY && !has_link_register(code->architecture))
        try_earlier_starts(explorer, &finder, query, replayed);
    if (code->architecture->analysis->pushes_arguments)
        replayed->confidence = MIN(replayed->confidence, CONFIDENCE_LIKELY);
    start_finder_deinit(&finder);
}

/* The register through which the initial sp can be found: a frame pointer next to its saved predecessor, as
 * that outlasts alloca on other paths; else sp; else any that holds a stack address. */
static unsigned choose_base(const struct machine *machine, const struct architecture *architecture)
{
    unsigned base = value_is_based_on(machine->registers[architecture->sp], architecture->sp)
                        ? architecture->sp
                        : NO_REGISTER;
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct value value = machine->registers[number];
        if (!register_in(architecture->frame_bases, number) || !value_is_based_on(value, architecture->sp))
            continue;
        const bool is_frame_pointer = register_in(architecture->frame_pointers, number);
        const struct slot *saved =
            is_frame_pointer ? machine_find_in_frame(machine, architecture, number) : NULL;
        if (saved && value.offset >= saved->address.offset && value.offset < 0 &&
            (int64_t)value.offset - saved->address.offset <= -architecture->record.saved_pointer)
            return number;
        if (base == NO_REGISTER || (base != architecture->sp && is_frame_pointer))
            base = number;
    }
    return base;
}

static struct location find_initial(const struct machine *machine, const struct architecture *architecture,
                                    unsigned number, int32_t cfa)
{
    const struct slot *slot = machine_find_in_frame(machine, architecture, number);
    if (slot && fits_offset((int64_t)slot->address.offset - cfa))
        return location_memory(REGISTER_CFA, slot->address.offset - cfa);
    if (value_equals(machine->registers[number], value_initial(number)))
        return location_value(number, 0);
    return (struct location){.kind = LOCATION_UNDEFINED};
}

static bool make_rule(const struct machine *machine, const struct code *code, unsigned base,
                      struct rule *rule)
{
    const struct architecture *architecture = code->architecture;
    if (base == NO_REGISTER || !value_is_based_on(machine->registers[base], architecture->sp))
        return false;
    rule_init(rule, architecture, base == architecture->sp ? SOURCE_ANALYSIS : SOURCE_FRAME_RECORD);
    const int32_t cfa = rule->cfa.offset; /* from the initial sp */
    const int64_t offset = (int64_t)cfa - machine->registers[base].offset;
    rule->cfa = location_value(base, (int32_t)offset);
    if (has_link_register(architecture))
        rule->return_address = find_initial(machine, architecture, architecture->lr, cfa);
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(architecture->callee_saved, number))
            rule->registers[number] = find_initial(machine, architecture, number, cfa);
    if (architecture->analysis->finish_replayed_rule)
        architecture->analysis->finish_replayed_rule(machine, code, rule);
    rule_finish(rule, architecture);
    return fits_offset(offset) && !rule_is_root(rule);
}

bool replayed_rule(const struct replayed *replayed, const struct code *code, struct rule *rule)
{
    return replayed->confidence != CONFIDENCE_NONE &&
           make_rule(&replayed->machine, code, choose_base(&replayed->machine, code->architecture), rule);
}

bool replayed_rule_by_pointer(const struct replayed *replayed, const struct code *code, struct rule *rule)
{
    return replayed->confidence != CONFIDENCE_NONE &&
           make_rule(&replayed->machine, code, code->architecture->loose_frame_pointer, rule);
}
