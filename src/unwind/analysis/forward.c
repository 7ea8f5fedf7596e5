#include "unwind/analysis/forward.h"

#include "unwind/analysis/lookback.h"
#include "unwind/tables/tables.h"

enum {
    BUDGET = 4096,
};

struct search {
    struct explorer *explorer;
    const struct code *code;
    const struct forward_query *query;
    struct rule *rule;
    enum confidence confidence; /* of `rule` */
    bool has_branched, discards_link_register;
};

static struct location location_of(struct value value)
{
    if (value.kind == VALUE_UNKNOWN || value.base == REGISTER_ZERO)
        return (struct location){.kind = LOCATION_UNDEFINED};
    return value.kind == VALUE_SUM ? location_value(value.base, value.offset)
                                   : location_memory(value.base, value.offset);
}

/* Turns away what only looks like a return, such as longjmp or a path through data. */
static bool is_sound_return(const struct architecture *architecture, struct value sp, struct value target)
{
    if (sp.kind == VALUE_UNKNOWN || !register_in(architecture->frame_bases, sp.base))
        return false;
    if (sp.kind == VALUE_LOADED && !architecture->has_other_records) /* only an APCS frame saves sp */
        return false;
    if (value_is_based_on(sp, architecture->sp) && sp.offset < 0)
        return false;
    if (target.kind == VALUE_SUM)
        return target.base < GENERAL_REGISTERS && target.base != architecture->sp && target.offset == 0;
    return target.kind == VALUE_LOADED && register_in(architecture->frame_bases, target.base) &&
           (!value_is_based_on(sp, target.base) || target.offset < sp.offset);
}

/* Keeps the rule of a machine that has just returned to REGISTER_TARGET, if it is the best so far. */
static void offer(struct search *search, const struct machine *returned, enum confidence confidence)
{
    const struct architecture *architecture = search->code->architecture;
    const struct path *path = &search->explorer->path;
    const struct value sp = returned->registers[architecture->sp],
                       target = returned->registers[REGISTER_TARGET];
    if (!is_sound_return(architecture, sp, target))
        return;
    const struct slot *pushed =
        has_link_register(architecture) ? machine_find_saved(returned, architecture->lr) : NULL;
    if (pushed && pushed->address.base == architecture->sp && pushed->address.offset < 0 &&
        path->is_doubtful && !value_equals(target, value_initial(architecture->lr)))
        return; /* it has passed one function's prologue and another's epilogue */
    if (path->is_doubtful)
        confidence = MIN(confidence, path->is_suspect ? CONFIDENCE_GUESS : CONFIDENCE_LIKELY);
    /* A path that fell from a call into the next function is out by one return address. */
    if (architecture->call_alignment && sp.kind == VALUE_SUM &&
        value_is_based_on(path->sp_at_call, sp.base) &&
        ((int64_t)sp.offset - path->sp_at_call.offset) % architecture->call_alignment)
        confidence = CONFIDENCE_GUESS;
    if (confidence <= search->confidence)
        return;

    struct rule *rule = search->rule;
    search->confidence = confidence;
    rule_init(rule, architecture, SOURCE_ANALYSIS);
    rule->cfa = location_of(sp);
    rule->return_address = location_of(target);
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(architecture->callee_saved, number))
            rule->registers[number] = location_of(returned->registers[number]);
    rule_finish(rule, architecture);
}

static struct value evaluate(const struct search *search, struct location location, struct value cfa)
{
    const struct machine *machine = &search->explorer->path.machine;
    const bool is_simple = location.kind == LOCATION_VALUE || location.kind == LOCATION_MEMORY;
    if (!is_simple || (location.base != REGISTER_CFA && location.base >= GENERAL_REGISTERS))
        return (struct value){0};
    const struct value base = location.base == REGISTER_CFA ? cfa : machine->registers[location.base];
    const struct value sum = value_add(search->code, base, location.offset);
    return location.kind == LOCATION_VALUE ? sum : machine_load(machine, search->code, sum);
}

/* Returns from the path's present state as `rule` says. */
static void offer_by_rule(struct search *search, const struct rule *rule, enum confidence confidence)
{
    struct machine returned = search->explorer->path.machine;
    const struct value cfa = evaluate(search, rule->cfa, (struct value){0});
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(rule->changed, number))
            returned.registers[number] = evaluate(search, rule->registers[number], cfa);
    returned.registers[search->code->architecture->sp] = cfa;
    returned.registers[REGISTER_TARGET] = evaluate(search, rule->return_address, cfa);
    offer(search, &returned, confidence);
}

static void offer_by_table(struct search *search)
{
    struct table_entry entry;
    struct rule rule;
    if (!search->query->uses_tables ||
        !tables_find(search->code->binary, search->explorer->path.at.address, &entry, &rule) ||
        rule.source == SOURCE_SIGNAL)
        return;
    const struct architecture *architecture = search->code->architecture;
    if (is_call(&search->explorer->instruction) &&
        location_equals(rule.return_address, location_value(architecture->lr, 0))) {
        search->discards_link_register = true;
        return;
    }
    const enum confidence before = search->confidence;
    offer_by_rule(search, &rule, CONFIDENCE_PROVEN);
    if (search->confidence > before)
        search->rule->source = rule.source;
}

/* An indirect jump is either a tail call or a switch. */
static enum confidence judge_tail_call(const struct search *search)
{
    const struct architecture *architecture = search->code->architecture;
    const struct path *path = &search->explorer->path;
    const struct value *registers = path->machine.registers;
    const struct value target = registers[REGISTER_TARGET], sp = registers[architecture->sp];
    if (target.kind == VALUE_LOADED && target.base == REGISTER_ZERO) /* through the GOT or a global pointer */
        return CONFIDENCE_PROVEN;
    const bool has_released = !value_is_based_on(sp, architecture->sp) || sp.offset > 0;
    if (has_link_register(architecture))
        return has_released || (!search->has_branched && follows_epilogue(search->code, search->query->at))
                   ? CONFIDENCE_PROVEN
                   : CONFIDENCE_GUESS;
    /* Here a function also releases the arguments of its calls. */
    return has_released ? CONFIDENCE_LIKELY : CONFIDENCE_GUESS;
}

/* Whether the path has passed through a prologue, and is still within its frame. */
static bool is_past_prologue(const struct search *search)
{
    return machine_sp_change(&search->explorer->path.machine, search->code->architecture) < 0;
}

static void look_at_unknown_jump(struct search *search)
{
    if (search->explorer->instruction.flow == FLOW_JUMP_INDIRECT) {
        struct rule at_entry;
        rule_init(&at_entry, search->code->architecture, SOURCE_ANALYSIS);
        offer_by_rule(search, &at_entry, judge_tail_call(search));
    }
    if (is_past_prologue(search))
        offer_by_table(search);
}

static void explore(struct search *search, bool recalls_constants)
{
    const struct architecture *architecture = search->code->architecture;
    const struct forward_query *query = search->query;
    struct explorer *explorer = search->explorer;
    struct path *path = &explorer->path;
    const struct instruction *instruction = &explorer->instruction;

    explorer_start(explorer, search->code, query->at, BUDGET);
    path->it_state = query->it_state;
    path->holds = query->holds;
    if (recalls_constants)
        recall_constants(search->code, query->at, &path->machine);
    if (query->is_return_address) {
        machine_return_from_call(&path->machine, architecture);
        path->sp_at_call = path->machine.registers[architecture->sp];
        path->is_doubtful = path->follows_call = true;
    }

    search->has_branched = false;
    bool has_jumped = false;
    while (explorer_next(explorer) &&
           search->confidence < (path->is_doubtful ? CONFIDENCE_LIKELY : CONFIDENCE_PROVEN)) {
        /* Code runs off its function's end after a call that does not return, or where it is unreachable. */
        if (path->at.address == query->function_end && !has_jumped)
            continue;
        explorer_execute(explorer);
        if (instruction->flow == FLOW_RETURN)
            offer(search, &path->machine, CONFIDENCE_PROVEN);
        else if (is_call(instruction))
            offer_by_table(search);
        else if (explorer_is_at_unknown_jump(explorer))
            look_at_unknown_jump(search);
        search->has_branched |= instruction->flow != FLOW_NEXT;
        has_jumped = instruction->flow == FLOW_JUMP && instruction->condition == CONDITION_ALWAYS;
        explorer_follow(explorer);
    }
}

struct forward_finding analyse_forward(struct explorer *explorer, const struct code *code,
                                       const struct forward_query *query, struct rule *rule)
{
    struct search search = {explorer, code, query, rule, .confidence = CONFIDENCE_NONE};
    explore(&search, false);
    /* Large frames move sp by a register, which may have been set just before. */
    if (search.confidence == CONFIDENCE_NONE && !query->is_return_address)
        explore(&search, true);
    return (struct forward_finding){search.confidence,
                                    search.discards_link_register && search.confidence < CONFIDENCE_LIKELY};
}
