#include "unwind/analysis/explorer.h"

#include "unwind/analysis/lookback.h"

enum {
    MAX_WAITING_PATHS = 2048,
    MAX_TABLE_ENTRIES = 256,
    SURE_TABLE_ENTRIES = 3, /* no compiler makes a table for fewer */
    MAX_CASE_DISTANCE = 1 << 14,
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
    path->it_state = 0;
    path->holds = CONDITION_ALWAYS;
    path->is_doubtful = path->follows_call = path->is_suspect = path->had_frame = false;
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

/* Sets a copy of the path aside, to go on from `at` as soon as the current one ends. */
static void branch(struct explorer *explorer, struct position at, uint8_t it_state, uint8_t holds)
{
    if (explorer->branches.count == MAX_WAITING_PATHS ||
        table_get(&explorer->visited, visit_key(at.address, holds)))
        return;
    array_push(&explorer->branches, explorer->path);
    struct path *copy = &explorer->branches.items[explorer->branches.count - 1];
    copy->at = at;
    copy->it_state = it_state;
    copy->holds = holds;
}

/* Sets the path aside until all that are less doubtful have ended. */
static void defer(struct explorer *explorer)
{
    explorer->is_following = false;
    explorer->path.is_doubtful = true;
    explorer->path.holds = CONDITION_ALWAYS;
    struct path_queue *queue = explorer->path.is_suspect ? &explorer->suspect : &explorer->doubtful;
    if (queue->paths.count < MAX_WAITING_PATHS)
        array_push(&queue->paths, explorer->path);
}

static void defer_as_suspect(struct explorer *explorer)
{
    explorer->path.is_suspect = true;
    defer(explorer);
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

/* Turns the instruction into one that at most makes some registers unknown. */
static void neutralize(struct instruction *instruction, uint32_t clobbered)
{
    instruction->flow = FLOW_NEXT;
    instruction->effect_count = 0;
    instruction->clobbered = clobbered;
    instruction->condition = CONDITION_ALWAYS;
}

/* Afterwards only a direct jump is still conditional. Where the outcome matters, both are explored, and each
 * path sticks to its choice until the flags change: "addeq sp; popeq pc" happens whole or not at all. */
static void settle_condition(struct explorer *explorer)
{
    const struct architecture *architecture = explorer->code->architecture;
    struct path *path = &explorer->path;
    struct instruction *instruction = &explorer->instruction;
    if (path->it_state)
        instruction->condition = (uint8_t)MIN(path->it_state >> 4, CONDITION_ALWAYS);
    const uint8_t condition = instruction->condition;
    if (condition >= CONDITION_ALWAYS)
        return;
    if (path->holds == (condition ^ 1)) {
        neutralize(instruction, 0);
        instruction->keeps_flags = true;
        return;
    }
    if (path->holds != condition) {
        if (instruction->flow == FLOW_JUMP)
            return;
        const uint32_t written = written_registers(instruction);
        const uint32_t vital = REGISTER_BIT(architecture->sp) | architecture->frame_pointers;
        if (instruction->flow == FLOW_NEXT && !(written & vital) && !register_in(written, architecture->lr)) {
            neutralize(instruction, written);
            return;
        }
        branch(explorer, path->at, path->it_state, condition ^ 1);
        path->holds = condition;
    }
    instruction->condition = CONDITION_ALWAYS;
}

/* Data, or code of the other instruction set, soon reads as a jump to nowhere. */
static bool leads_nowhere(const struct code *code, const struct instruction *instruction)
{
    return (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL) && code->image &&
           !code_from(code, instruction->target).size && !elf_bytes_at(code->image, instruction->target).size;
}

/* What follows a function: padding, or on 32-bit ARM a literal pool, which mostly holds small offsets. */
static bool is_filler(const struct explorer *explorer)
{
    return explorer->instruction.is_padding || is_literal(explorer->code, explorer->path.at);
}

/* Whether the path has come to a literal pool, or to the nop that aligns one. Thumb code can look like one
 * literal, but hardly like two. */
static bool meets_pool(const struct explorer *explorer)
{
    struct position at = explorer->path.at;
    at.address += explorer->instruction.is_padding ? explorer->instruction.size : 0;
    return is_literal(explorer->code, at) &&
           (at.isa == ISA_ARM || is_literal(explorer->code, (struct position){at.address + 4, at.isa}));
}

/* On 32-bit ARM, a return and a jump differ only by their register, and compilers use any for either. */
static void correct_flow(struct explorer *explorer)
{
    struct instruction *instruction = &explorer->instruction;
    if (instruction->flow == FLOW_JUMP_INDIRECT &&
        is_return_by_jump(explorer->code, explorer->path.at, instruction))
        instruction->flow = FLOW_RETURN;
    else if (instruction->flow == FLOW_RETURN && is_switch(explorer->code, explorer->path.at, instruction))
        instruction->flow = FLOW_JUMP_INDIRECT;
}

bool explorer_next(struct explorer *explorer)
{
    struct path *path = &explorer->path;
    while (explorer->budget && (explorer->is_following || take_waiting_path(explorer))) {
        explorer->budget--;
        explorer->is_following = false;
        const uint64_t key = visit_key(path->at.address, path->holds);
        if (table_get(&explorer->visited, key) ||
            !code_decode(explorer->code, path->at, &explorer->instruction) ||
            leads_nowhere(explorer->code, &explorer->instruction))
            continue;
        /* Code that has been called starts a function, so no call returns to it. */
        if ((path->follows_call || path->is_suspect) &&
            table_get(&explorer->visited, visit_key(path->at.address, CALLED)))
            continue;
        if (path->follows_call && meets_pool(explorer))
            continue;
        const bool may_have_ended = path->follows_call && !path->is_suspect && is_filler(explorer);
        path->follows_call = false;
        if (may_have_ended) {
            defer_as_suspect(explorer);
            continue;
        }
        table_put(&explorer->visited, key, 1);
        settle_condition(explorer);
        if (explorer->code->architecture->has_thumb)
            correct_flow(explorer);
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
        path->holds = CONDITION_ALWAYS;
        return;
    }
    branch(explorer, target, 0, CONDITION_ALWAYS);
    if (from - target.address <= MAX_PROBE_LOOP_SIZE && loop_moves_sp(explorer->code, target, from))
        leave_probe_loop(&path->machine, explorer->code->architecture);
}

static void follow_case(struct explorer *explorer, size_t index, struct position at)
{
    if (index < SURE_TABLE_ENTRIES) {
        branch(explorer, at, 0, CONDITION_ALWAYS);
    } else {
        explorer->path.at = at;
        defer_as_suspect(explorer);
    }
}

/* The table has no length. It ends at the latest where one of its cases begins. */
static void follow_table(struct explorer *explorer)
{
    const uint64_t table = explorer->instruction.target;
    const size_t size = explorer->instruction.table_entry_size;
    uint64_t end = table + MAX_TABLE_ENTRIES * size, distance;
    for (uint64_t entry = table; entry < end && code_read(explorer->code, entry, size, &distance);
         entry += size) {
        const uint64_t target = table + 2 * distance;
        if (target <= entry)
            break;
        end = MIN(end, target);
        follow_case(explorer, (entry - table) / size, (struct position){target, ISA_THUMB});
    }
}

/* 32-bit ARM: a word that is the address of a case, or its distance from the table. */
static bool read_case(const struct code *code, struct position table, size_t index, struct position *at)
{
    uint64_t word;
    if (!code_read(code, table.address + 4 * index, 4, &word))
        return false;
    if ((uint32_t)(word + MAX_CASE_DISTANCE) < 2 * MAX_CASE_DISTANCE) /* no fixed address is as low */
        word = (uint32_t)(word + table.address);
    *at = position_of_pointer(code->architecture, word);
    return at->isa == table.isa && at->address % (at->isa == ISA_THUMB ? 2 : 4) == 0 &&
           at->address - table.address + MAX_CASE_DISTANCE < 2 * MAX_CASE_DISTANCE &&
           at->address - table.address > 4 * index;
}

/* False unless such words come next. */
static bool follow_word_table(struct explorer *explorer)
{
    const struct position table = {(explorer->path.at.address + 3) / 4 * 4, explorer->path.at.isa};
    struct position at;
    for (size_t i = 0; i < SURE_TABLE_ENTRIES; i++)
        if (!read_case(explorer->code, table, i, &at))
            return false;
    for (size_t i = 0; i < MAX_TABLE_ENTRIES && read_case(explorer->code, table, i, &at); i++)
        follow_case(explorer, i, at);
    return true;
}

static void follow_switch(struct explorer *explorer, struct position from)
{
    const bool is_sure = explorer->instruction.flow == FLOW_JUMP_TABLE,
               has_inline_tables = explorer->code->architecture->has_thumb;
    if ((!is_sure && !is_switch(explorer->code, from, &explorer->instruction)) ||
        (has_inline_tables && follow_word_table(explorer)))
        return;
    /* A case usually comes next. */
    if (is_sure || has_inline_tables)
        defer(explorer);
    else
        defer_as_suspect(explorer);
}

static void follow_indirect_jump(struct explorer *explorer, uint64_t from)
{
    const struct code *code = explorer->code;
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;
    explorer->is_following = !explorer_is_at_unknown_jump(explorer);
    if (explorer->is_following)
        path->at = position_of_pointer(code->architecture,
                                       value_constant(code, path->machine.registers[REGISTER_TARGET]));
    else if (instruction->table_entry_size)
        follow_table(explorer);
    else
        follow_switch(explorer, (struct position){from, path->at.isa});
}

void explorer_follow(struct explorer *explorer)
{
    const struct architecture *architecture = explorer->code->architecture;
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;

    if (!instruction->it_state &&
        (!instruction->keeps_flags || (path->at.isa == ISA_THUMB && !path->it_state)))
        path->holds = CONDITION_ALWAYS;
    path->it_state = instruction->it_state ? instruction->it_state : it_state_advance(path->it_state);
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
        path->follows_call = true;
        if (instruction->flow == FLOW_CALL)
            table_put(&explorer->visited, visit_key(instruction->target, CALLED), 1);
        defer(explorer);
        break;
    case FLOW_JUMP_INDIRECT:
    case FLOW_JUMP_TABLE:
        follow_indirect_jump(explorer, from);
        break;
    case FLOW_SYSTEM_CALL:
        explorer->is_following = !machine_is_exiting(&path->machine, architecture);
        path->machine.registers[0] = (struct value){0}; /* the result, on every architecture */
        break;
    default:
        explorer->is_following = false;
    }
}
