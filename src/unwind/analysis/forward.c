#include "unwind/analysis/forward.h"

#include "unwind/analysis/hooks.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/old_sp.h"
#include "unwind/tables/tables.h"

enum {
    BUDGET = 4096,
};

struct search {
    struct explorer *explorer;
    const struct code *code;
    const struct forward_query *query;
    struct rule *rule;
    struct forward_finding found; /* of `rule` */
    bool has_branched;
    /* It returns through another register although lr is untouched. A helper may leave its caller so too, as
     * do FFmpeg's VP9 loop filters, and then another path shows that lr holds its own return address. */
    bool may_skip_caller;
};

static bool is_frame_base(const struct architecture *architecture, unsigned base)
{
    return register_in(architecture->frame_bases, base) || base == REGISTER_OLD_SP;
}

/* `sp` is that after the return. */
static struct location location_of(struct value value, struct value sp)
{
    if (value.kind != VALUE_UNKNOWN && value.base == REGISTER_OLD_SP) {
        const int64_t offset = (int64_t)value.offset - sp.offset;
        value.kind =
            value_is_based_on(sp, REGISTER_OLD_SP) && fits_offset(offset) ? value.kind : VALUE_UNKNOWN;
        value.base = REGISTER_CFA;
        value.offset = (int32_t)offset;
    }
    if (value.kind == VALUE_UNKNOWN || value.base == REGISTER_ZERO || value.added)
        return (struct location){.kind = LOCATION_UNDEFINED};
    return value.kind == VALUE_SUM ? location_value(value.base, value.offset)
                                   : location_memory(value.base, value.offset);
}

bool returns_to_saved_address(const struct architecture *architecture, const struct path *path,
                              const struct machine *returned)
{
    const struct value sp = returned->registers[architecture->sp],
                       target = returned->registers[REGISTER_TARGET];
    const struct slot *pushed = machine_find_saved(returned, architecture->lr);
    if (path->is_doubtful && pushed && pushed->address.base == architecture->sp && pushed->address.offset < 0)
        return value_equals(target,
                            value_initial(architecture->lr)); /* else the epilogue is another function's */
    if (target.kind == VALUE_SUM)
        return target.base < GENERAL_REGISTERS && target.base != architecture->sp && target.offset == 0;
    return target.kind == VALUE_LOADED && !target.added && is_frame_base(architecture, target.base) &&
           (!value_is_based_on(sp, target.base) || target.offset < sp.offset);
}

/* Turns away what only looks like a return, such as longjmp or a path through data. */
static bool is_sound_return(const struct architecture *architecture, const struct path *path,
                            const struct machine *returned)
{
    const struct value sp = returned->registers[architecture->sp];
    if (sp.kind == VALUE_LOADED && sp.base == REGISTER_OLD_SP)
        return false;
    if (sp.kind == VALUE_UNKNOWN || sp.added || !is_frame_base(architecture, sp.base) ||
        machine_sp_change(returned, architecture) < 0)
        return false;
    /* A function that finds its frame through a register has saved that. Else it has only freed an array. */
    if (register_in(architecture->callee_saved, sp.base) &&
        value_equals(returned->registers[sp.base], value_initial(sp.base)))
        return false;
    if (sp.kind != VALUE_LOADED)
        return returns_to_saved_address(architecture, path, returned);
    return architecture->analysis->may_load_sp &&
           architecture->analysis->may_load_sp(architecture, path, returned);
}

/* Whether each register is as it was, or comes from a part of the stack that has been released. */
static bool keeps_callee_saved(const struct machine *machine, const struct architecture *architecture)
{
    const struct value sp = machine->registers[architecture->sp];
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct value value = machine->registers[number];
        if (!register_in(architecture->callee_saved, number) || value_equals(value, value_initial(number)))
            continue;
        if (value.kind != VALUE_LOADED || value.added || !is_frame_base(architecture, value.base) ||
            (value_is_based_on(sp, value.base) && value.offset >= sp.offset))
            return false;
    }
    return true;
}

/* The most that a return at the end of this path deserves. */
static enum confidence judge_path(const struct path *path, const struct architecture *architecture,
                                  const struct machine *returned)
{
    const struct value sp = returned->registers[architecture->sp],
                       target = returned->registers[REGISTER_TARGET];
    /* A prologue may save lr through sp, and an epilogue read it by another base, as if it were an older
     * word. */
    const struct slot *saved = machine_find_saved(returned, architecture->lr);
    if (saved && saved->address.offset >= 0 && target.kind == VALUE_LOADED &&
        target.base != saved->address.base)
        return CONFIDENCE_GUESS;
    if (!path->is_doubtful)
        return CONFIDENCE_PROVEN;
    /* After a function's last goto comes the next function, which returns to where lr points. */
    if (path->is_past_goto && target.kind != VALUE_LOADED)
        return CONFIDENCE_GUESS;
    /* A path that fell from a call into the next function is out by one return address. */
    const bool is_misaligned = sp.kind == VALUE_SUM && value_is_based_on(path->sp_at_call, sp.base) &&
                               ((int64_t)sp.offset - path->sp_at_call.offset) % architecture->call_alignment;
    return is_misaligned || path->is_suspect ? CONFIDENCE_GUESS : CONFIDENCE_LIKELY;
}

/* A helper without a frame can keep lr in a word of its caller's, as does OpenSSL's KeccakF1600_enter. But a
 * computed goto can look the same. */
static bool returns_through_callers_frame(const struct search *search, const struct machine *returned)
{
    const unsigned sp = search->code->architecture->sp;
    const struct value target = returned->registers[REGISTER_TARGET];
    return search->query->may_be_hand_written && search->explorer->instruction.flow == FLOW_RETURN &&
           !search->explorer->path.is_doubtful && value_equals(returned->registers[sp], value_initial(sp)) &&
           target.kind == VALUE_LOADED && target.base == sp && target.offset >= 0 && !target.added;
}

/* Keeps the rule of a machine that has just returned to REGISTER_TARGET, if it is the best so far. */
static bool offer(struct search *search, const struct machine *returned, enum confidence confidence)
{
    const struct architecture *architecture = search->code->architecture;
    const struct path *path = &search->explorer->path;
    const struct value sp = returned->registers[architecture->sp];
    const enum confidence deserved = search->query->is_return_address && path->is_suspect
                                         ? CONFIDENCE_NONE
                                         : judge_path(path, architecture, returned);
    confidence = MIN(confidence, deserved);
    const struct value target = returned->registers[REGISTER_TARGET];
    const bool goes_by_lr = value_equals(target, value_initial(architecture->lr));
    const bool overrules = search->may_skip_caller && goes_by_lr && confidence == CONFIDENCE_PROVEN;
    const bool is_odd = returns_through_callers_frame(search, returned);
    confidence = is_odd ? CONFIDENCE_GUESS : confidence;
    if ((confidence <= search->found.confidence && !overrules) ||
        !(is_odd || is_sound_return(architecture, path, returned)))
        return false;
    search->may_skip_caller =
        target.kind == VALUE_SUM && !goes_by_lr && machine_has_lr(returned, architecture);

    struct rule *rule = search->rule;
    search->found.confidence = confidence;
    search->found.met_return = search->explorer->instruction.flow == FLOW_RETURN;
    rule_init(rule, architecture, SOURCE_ANALYSIS);
    rule->cfa = sp.base == REGISTER_OLD_SP ? old_sp_location(returned, sp) : location_of(sp, sp);
    if (has_link_register(architecture) || sp.kind == VALUE_SUM)
        rule->return_address = location_of(target, sp);
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(architecture->callee_saved, number))
            rule->registers[number] = location_of(returned->registers[number], sp);
    rule_finish(rule, architecture);
    return true;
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
static bool offer_by_rule(struct search *search, const struct rule *rule, enum confidence confidence)
{
    struct machine returned = search->explorer->path.machine;
    const struct value cfa = evaluate(search, rule->cfa, (struct value){0});
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(rule->changed, number))
            returned.registers[number] = evaluate(search, rule->registers[number], cfa);
    returned.registers[search->code->architecture->sp] = cfa;
    returned.registers[REGISTER_TARGET] = evaluate(search, rule->return_address, cfa);
    return offer(search, &returned, confidence);
}

bool is_call_misdescribed(const struct code *code, struct position return_address, const struct rule *rule)
{
    const struct analysis_hooks *hooks = code->architecture->analysis;
    return register_that_keeps_lr(code, return_address) != NO_REGISTER ||
           (hooks->misdescribes_call && hooks->misdescribes_call(code, return_address, rule));
}

static void offer_by_table(struct search *search)
{
    const struct explorer *explorer = search->explorer;
    struct table_entry entry;
    struct rule rule;
    const struct position next = {explorer->path.at.address + explorer->instruction.size,
                                  explorer->path.at.isa};
    if (!search->query->uses_tables ||
        !tables_find(search->code->module, explorer->path.at.address, &entry, &rule) ||
        rule.source == SOURCE_SIGNAL || rule_is_root(&rule) ||
        is_call_misdescribed(search->code, next, &rule))
        return;
    if (is_call(&explorer->instruction) &&
        location_equals(rule.return_address, location_value(search->code->architecture->lr, 0)))
        search->found.discards_link_register = true;
    else if (offer_by_rule(search, &rule, CONFIDENCE_PROVEN))
        search->rule->source = rule.source;
}

static void offer_tail_call(struct search *search, enum confidence confidence)
{
    struct rule at_entry;
    rule_init(&at_entry, search->code->architecture, SOURCE_ANALYSIS);
    if (keeps_callee_saved(&search->explorer->path.machine, search->code->architecture))
        offer_by_rule(search, &at_entry, confidence);
}

/* An indirect jump is either a tail call or a switch. */
static enum confidence judge_tail_call(const struct search *search)
{
    const struct architecture *architecture = search->code->architecture;
    const struct value *registers = search->explorer->path.machine.registers;
    const struct value target = registers[REGISTER_TARGET], sp = registers[architecture->sp];
    if (target.kind == VALUE_LOADED && target.base == REGISTER_ZERO && !target.added) /* through the GOT */
        return CONFIDENCE_PROVEN;
    const bool has_released = !value_is_based_on(sp, architecture->sp) || sp.offset > 0 ||
                              (!search->has_branched && follows_epilogue(search->code, search->query->at));
    return architecture->analysis->judge_tail_call(search->explorer, has_released);
}

static void look_at_unknown_jump(struct search *search)
{
    if (search->explorer->instruction.flow == FLOW_JUMP_INDIRECT)
        offer_tail_call(search, judge_tail_call(search));
    /* After a prologue, it is a switch, where tables are true. */
    if (machine_sp_change(&search->explorer->path.machine, search->code->architecture) < 0)
        offer_by_table(search);
}

static void start_path(const struct search *search, bool recalls_constants)
{
    const struct forward_query *query = search->query;
    struct path *path = &search->explorer->path;
    explorer_start(search->explorer, search->code, query->at, BUDGET);
    path->predication = query->predication;
    recall_registers(search->code, query->at, recalls_constants, &path->machine);
    if (query->is_return_address) {
        machine_return_from_call(&path->machine, search->code, query->at);
        path->is_doubtful = path->follows_call = !query->callee_returns;
        if (path->is_doubtful)
            path->sp_at_call = value_initial(search->code->architecture->sp);
    }
}

static void explore(struct search *search, bool recalls_constants)
{
    const struct analysis_hooks *hooks = search->code->architecture->analysis;
    struct explorer *explorer = search->explorer;
    const struct path *path = &explorer->path;
    const struct instruction *instruction = &explorer->instruction;
    start_path(search, recalls_constants);
    search->has_branched = false;
    bool has_jumped = false;
    while (explorer_next(explorer) &&
           (path->is_doubtful ? search->found.confidence < CONFIDENCE_LIKELY
                              : search->found.confidence < CONFIDENCE_PROVEN || search->may_skip_caller)) {
        /* Code runs off its function's end after a call that does not return, or where it is unreachable. */
        if (path->at.address == search->query->function_end && !has_jumped)
            continue;
        if (search->query->may_be_hand_written)
            execute_with_old_sp(explorer, search->query->at);
        else
            explorer_execute(explorer);
        if (instruction->flow == FLOW_RETURN)
            offer(search, &path->machine, CONFIDENCE_PROVEN);
        else if (is_call(instruction))
            offer_by_table(search);
        else if (explorer_is_at_unknown_jump(explorer))
            look_at_unknown_jump(search);
        else if (instruction->flow == FLOW_JUMP && ends_block(instruction) && hooks->has_left_frame &&
                 hooks->has_left_frame(&path->machine, search->code->architecture))
            offer_tail_call(search, CONFIDENCE_PROVEN); /* the callee's pushes could not be followed */
        search->has_branched |= instruction->flow != FLOW_NEXT;
        has_jumped = ends_block(instruction);
        explorer_follow(explorer);
        if (has_jumped && explorer->is_following && search->code->image &&
            !code_from(search->code, path->at.address).size &&
            elf_bytes_at(search->code->image, path->at.address).size)
            offer_tail_call(search, CONFIDENCE_PROVEN); /* into another segment */
    }
}

struct forward_finding analyse_forward(struct explorer *explorer, const struct code *code,
                                       const struct forward_query *query, struct rule *rule)
{
    struct search search = {explorer, code, query, rule, .has_branched = false};
    explore(&search, false);
    /* Large frames and veneers use a register that may have been set just before. */
    if (search.found.confidence < CONFIDENCE_LIKELY && !query->is_return_address)
        explore(&search, true);
    search.found.discards_link_register &= search.found.confidence < CONFIDENCE_LIKELY;
    return search.found;
}
