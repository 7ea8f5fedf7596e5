#include "unwind/analysis/explorer.h"

#include "unwind/analysis/hooks.h"

enum {
    MAX_WAITING_PATHS = 2048,
    MAX_PROBE_LOOP_SIZE = 32,
    CALLED = CONDITION_OTHER,    /* a mark in the visited table: no path holds that condition */
    KEPT_VISITED_CAPACITY = 512, /* a larger table costs more to clear than to grow again */
};

void explorer_deinit(struct explorer *explorer)
{
    array_deinit(&explorer->branches);
    array_deinit(&explorer->doubtful.paths);
    array_deinit(&explorer->suspect.paths);
    table_deinit(&explorer->visited);
}

void explorer_start(struct explorer *explorer, const struct code *code, struct position at, uint32_t budget)
{
    explorer->code = code;
    explorer->budget = budget;
    explorer->is_following = true;
    explorer_drop_others(explorer);
    if (explorer->visited.capacity > KEPT_VISITED_CAPACITY)
        table_deinit(&explorer->visited);
    table_clear(&explorer->visited);

    struct path *path = &explorer->path;
    path->at = at;
    path->predication = UNPREDICATED;
    path->is_doubtful = path->follows_call = path->is_suspect = path->is_past_goto = path->had_frame = false;
    path->sp_at_call = (struct value){0};
    machine_init(&path->machine, code->architecture);
}

void explorer_drop_others(struct explorer *explorer)
{
    explorer->branches.count = 0;
    explorer->doubtful.paths.count = explorer->doubtful.taken = 0;
    explorer->suspect.paths.count = explorer->suspect.taken = 0;
}

static uint64_t visit_key(uint64_t address, uint8_t holds)
{
    return address << 4 | holds;
}

void explorer_branch(struct explorer *explorer, struct position at, struct predication predication)
{
    if (explorer->branches.count == MAX_WAITING_PATHS ||
        table_get(&explorer->visited, visit_key(at.address, predication.holds)))
        return;
    array_push(&explorer->branches, explorer->path);
    struct path *copy = &explorer->branches.items[explorer->branches.count - 1];
    copy->at = at;
    copy->predication = predication;
}

void explorer_defer(struct explorer *explorer)
{
    explorer->is_following = false;
    explorer->path.is_doubtful = true;
    explorer->path.predication.holds = CONDITION_ALWAYS;
    struct path_queue *queue =
        explorer->path.is_suspect || explorer->path.is_past_goto ? &explorer->suspect : &explorer->doubtful;
    if (queue->paths.count < MAX_WAITING_PATHS)
        array_push(&queue->paths, explorer->path);
}

void explorer_defer_as_suspect(struct explorer *explorer)
{
    explorer->path.is_suspect = true;
    explorer_defer(explorer);
}

void explorer_defer_past_goto(struct explorer *explorer)
{
    explorer->path.is_past_goto = true;
    explorer_defer(explorer);
}

static bool take_waiting_path(struct explorer *explorer)
{
    struct path_queue *queue =
        explorer->doubtful.taken < explorer->doubtful.paths.count ? &explorer->doubtful : &explorer->suspect;
    if (explorer->branches.count)
        explorer->path = explorer->branches.items[--explorer->branches.count];
    else if (queue->taken < queue->paths.count)
        explorer->path = queue->paths.items[queue->taken++];
    else
        return false;
    return true;
}

/* Data, or code of the other instruction set, soon reads as a jump to nowhere. */
static bool leads_nowhere(const struct code *code, const struct instruction *instruction)
{
    return (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL) && code->image &&
           !code_from(code, instruction->target).size && !elf_bytes_at(code->image, instruction->target).size;
}

/* What follows a function: padding, or a literal pool. */
static bool is_filler(const struct explorer *explorer)
{
    return explorer->instruction.is_padding || is_literal(explorer->code, explorer->path.at);
}

bool explorer_next(struct explorer *explorer)
{
    const struct analysis_hooks *hooks = explorer->code->architecture->analysis;
    struct path *path = &explorer->path;
    while (explorer->budget && (explorer->is_following || take_waiting_path(explorer))) {
        explorer->budget--;
        explorer->is_following = false;
        const uint64_t key = visit_key(path->at.address, path->predication.holds);
        if (table_get(&explorer->visited, key) ||
            !code_decode(explorer->code, path->at, &explorer->instruction) ||
            leads_nowhere(explorer->code, &explorer->instruction))
            continue;
        /* Code that has been called starts a function, so no call returns to it. */
        if ((path->follows_call || path->is_suspect || path->is_past_goto) &&
            table_get(&explorer->visited, visit_key(path->at.address, CALLED)))
            continue;
        if (path->follows_call && hooks->meets_data && hooks->meets_data(explorer))
            continue;
        const bool may_have_ended = path->follows_call && !path->is_suspect && is_filler(explorer);
        path->follows_call = false;
        if (may_have_ended) {
            explorer_defer_as_suspect(explorer);
            continue;
        }
        table_put(&explorer->visited, key, 1);
        if (hooks->refine)
            hooks->refine(explorer);
        return true;
    }
    return false;
}

void explorer_execute(struct explorer *explorer)
{
    struct path *path = &explorer->path;
    machine_execute(&path->machine, explorer->code, &explorer->instruction);
    path->had_frame |= machine_sp_change(&path->machine, explorer->code->architecture) < 0;
}

bool explorer_is_at_unknown_jump(const struct explorer *explorer)
{
    const uint8_t flow = explorer->instruction.flow;
    return (flow == FLOW_JUMP_INDIRECT || flow == FLOW_JUMP_TABLE) &&
           !value_is_based_on(explorer->path.machine.registers[REGISTER_TARGET], REGISTER_ZERO);
}

static bool loop_moves_sp(const struct code *code, struct position at, uint64_t end)
{
    int64_t change = 0;
    for (struct instruction instruction; at.address < end; at.address += instruction.size) {
        if (!code_decode(code, at, &instruction) || instruction.flow != FLOW_NEXT)
            return false;
        change += sp_change(code, &instruction);
    }
    return change != 0;
}

/* A loop that probes a large frame lowers sp until it meets a limit in a scratch register. */
static void leave_probe_loop(struct machine *machine, const struct architecture *architecture)
{
    struct value *sp = &machine->registers[architecture->sp], limit = {0};
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct value value = machine->registers[number];
        if (number != architecture->sp && sp->kind == VALUE_SUM && value_is_based_on(value, sp->base) &&
            value.offset <= sp->offset)
            limit = value;
    }
    *sp = limit;
}

static void follow_jump(struct explorer *explorer, uint64_t from)
{
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;
    const struct position target = {instruction->target, instruction->target_isa};
    if (instruction->condition == CONDITION_ALWAYS) {
        path->at = target;
        path->predication.holds = CONDITION_ALWAYS;
        return;
    }
    explorer_branch(explorer, target, UNPREDICATED);
    if (from - target.address <= MAX_PROBE_LOOP_SIZE && loop_moves_sp(explorer->code, target, from))
        leave_probe_loop(&path->machine, explorer->code->architecture);
}

static void follow_switch(struct explorer *explorer, struct position from)
{
    const struct analysis_hooks *hooks = explorer->code->architecture->analysis;
    const bool is_sure = explorer->instruction.flow == FLOW_JUMP_TABLE;
    if ((!is_sure && !hooks->is_switch(explorer->code, from, &explorer->instruction)) ||
        (hooks->follow_cases && hooks->follow_cases(explorer)))
        return;
    /* A case usually comes next. */
    if (is_sure)
        explorer_defer(explorer);
    else
        explorer_defer_as_suspect(explorer);
}

static void follow_indirect_jump(struct explorer *explorer, uint64_t from)
{
    const struct code *code = explorer->code;
    struct path *path = &explorer->path;
    explorer->is_following = !explorer_is_at_unknown_jump(explorer);
    if (explorer->is_following)
        path->at = position_of_pointer(code->architecture,
                                       value_constant(code, path->machine.registers[REGISTER_TARGET]));
    else
        follow_switch(explorer, (struct position){from, path->at.isa});
}

void explorer_follow(struct explorer *explorer)
{
    const struct architecture *architecture = explorer->code->architecture;
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;

    const uint64_t from = path->at.address;
    path->at.address += instruction->size;
    explorer->is_following = true;

    switch (instruction->flow) {
    case FLOW_NEXT:
        break;
    case FLOW_JUMP:
        follow_jump(explorer, from);
        break;
    case FLOW_CALL:
    case FLOW_CALL_INDIRECT:
        machine_return_from_call(&path->machine, explorer->code, path->at);
        path->sp_at_call = path->machine.registers[architecture->sp];
        path->machine.registers[architecture->sp] =
            value_add(explorer->code, path->sp_at_call, instruction->popped);
        path->follows_call = true;
        if (instruction->flow == FLOW_CALL)
            table_put(&explorer->visited, visit_key(instruction->target, CALLED), 1);
        explorer_defer(explorer);
        break;
    case FLOW_JUMP_INDIRECT:
    case FLOW_JUMP_TABLE:
        follow_indirect_jump(explorer, from);
        break;
    case FLOW_SYSTEM_CALL:
        explorer->is_following = !machine_is_exiting(&path->machine, architecture);
        path->machine.registers[architecture->system_call_result] = (struct value){0};
        break;
    default:
        explorer->is_following = false;
    }
}
