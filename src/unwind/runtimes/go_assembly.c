#include "unwind/runtimes/go_assembly.h"

#include "unwind/analysis/lookback.h"

enum {
    MAX_FUNCTION_SIZE = 1 << 16,
    MAX_FRAME_SIZE = 1 << 24,
    MAX_VISITS = 1 << 16,
};

struct assembly_graph {
    const struct code *code;
    uint64_t start, size;
    uint32_t keepers;        /* the registers that the function copies into sp */
    struct go_frame *frames; /* before the instruction at each offset */
    ARRAY(uint64_t) pending;
};

static bool decode(const struct assembly_graph *graph, uint64_t offset, struct instruction *instruction)
{
    return offset < graph->size &&
           code_decode(graph->code, (struct position){graph->start + offset, graph->code->architecture->isa},
                       instruction);
}

static uint32_t find_keepers(const struct assembly_graph *graph)
{
    uint32_t keepers = 0;
    struct instruction instruction;
    for (uint64_t offset = 0; decode(graph, offset, &instruction); offset += instruction.size) {
        const struct effect *effect = &instruction.effects[0];
        if (instruction.effect_count == 1 && effect->operation == OP_ADD_CONSTANT && !effect->constant &&
            effect->value == graph->code->architecture->sp && effect->base < GENERAL_REGISTERS)
            keepers |= REGISTER_BIT(effect->base);
    }
    return keepers;
}

/* False unless `effect` adds its constant to a known place in the function's own frame. */
static bool find_place(const struct architecture *architecture, const struct go_frame *frame,
                       const struct effect *effect, int32_t *place)
{
    const bool is_by_sp = effect->base == architecture->sp && !frame->is_switched;
    if ((!is_by_sp && effect->base != frame->keeper) || effect->operation == OP_ADD ||
        effect->operation == OP_SUBTRACT || effect->operation == OP_INSERT_16 ||
        effect->operation == OP_INSERT_8 || effect->constant < -MAX_FRAME_SIZE ||
        effect->constant > MAX_FRAME_SIZE)
        return false;
    *place = (is_by_sp ? frame->sp : frame->kept_sp) + (int32_t)effect->constant;
    return *place > -MAX_FRAME_SIZE && *place < MAX_FRAME_SIZE;
}

static void clobber(const struct architecture *architecture, uint32_t registers, struct go_frame *frame)
{
    frame->is_switched |= register_in(registers, architecture->sp);
    frame->has_lr &= !register_in(registers, architecture->lr);
    if (register_in(registers, architecture->record.pointer))
        frame->pointer = GO_POINTER_OTHER;
    if (register_in(registers, frame->keeper))
        frame->keeper = NO_REGISTER;
}

static void clobber_by_call(const struct architecture *architecture, struct go_frame *frame)
{
    clobber(architecture, ~(architecture->callee_saved | REGISTER_BIT(architecture->sp)), frame);
}

static void note_store(const struct architecture *architecture, unsigned number, int32_t place,
                       struct go_frame *frame)
{
    if (number == architecture->lr && frame->has_lr && !frame->saved_lr && place < 0)
        frame->saved_lr = place;
    if (number == architecture->record.pointer && frame->pointer == GO_POINTER_CALLERS && place < 0)
        frame->saved_pointer = place;
}

static void apply(const struct assembly_graph *graph, const struct effect *effect, struct go_frame *frame)
{
    const struct architecture *architecture = graph->code->architecture;
    const unsigned target = effect->value, pointer = architecture->record.pointer;
    int32_t place = 0;
    const bool is_known = find_place(architecture, frame, effect, &place);
    if (effect->operation == OP_STORE && is_known)
        note_store(architecture, target, place, frame);
    if (effect->operation == OP_STORE || target >= GENERAL_REGISTERS)
        return;
    clobber(architecture, REGISTER_BIT(target), frame);
    if (!is_known)
        return;
    if (effect->operation == OP_LOAD) {
        frame->has_lr |= target == architecture->lr && place && place == frame->saved_lr;
        if (target == pointer && place && place == frame->saved_pointer)
            frame->pointer = GO_POINTER_CALLERS;
    } else if (target == architecture->sp) {
        frame->is_switched = false;
        frame->sp = place;
        if (effect->base == frame->keeper)
            frame->keeper = NO_REGISTER;
    } else if (target == pointer && place && place == frame->saved_pointer) {
        frame->pointer = GO_POINTER_LINKED;
    } else if (target == pointer && has_link_register(architecture) && place == -architecture->word_size) {
        frame->pointer = GO_POINTER_CALLERS; /* on arm64, a record lies just below its function's sp */
    } else if (register_in(graph->keepers, target) &&
               (frame->keeper == NO_REGISTER || !register_in(architecture->callee_saved, frame->keeper))) {
        frame->keeper = (uint8_t)target;
        frame->kept_sp = place;
    }
}

static bool are_equal(const struct go_frame *a, const struct go_frame *b)
{
    return a->is_reached == b->is_reached && a->is_switched == b->is_switched && a->has_lr == b->has_lr &&
           a->pointer == b->pointer && a->saved_lr == b->saved_lr && a->saved_pointer == b->saved_pointer &&
           a->keeper == b->keeper;
}

/* Keeps of `known` what is also true of `other`. */
static void meet(struct go_frame *known, const struct go_frame *other)
{
    known->is_switched |= other->is_switched || known->sp != other->sp;
    known->has_lr &= other->has_lr;
    if (known->pointer != other->pointer)
        known->pointer = GO_POINTER_OTHER;
    if (known->saved_lr != other->saved_lr)
        known->saved_lr = 0;
    if (known->saved_pointer != other->saved_pointer)
        known->saved_pointer = 0;
    if (known->keeper != other->keeper || known->kept_sp != other->kept_sp)
        known->keeper = NO_REGISTER;
}

static void reach(struct assembly_graph *graph, uint64_t offset, const struct go_frame *frame)
{
    /* The way back to the start is from runtime.morestack, which restores all. */
    if (offset >= graph->size || (!offset && graph->frames->is_reached))
        return;
    struct go_frame *known = &graph->frames[offset];
    const struct go_frame before = *known;
    if (known->is_reached)
        meet(known, frame);
    else
        *known = *frame;
    if (!are_equal(known, &before))
        array_push(&graph->pending, offset);
}

static void visit(struct assembly_graph *graph, uint64_t offset, const struct instruction *instruction)
{
    const struct architecture *architecture = graph->code->architecture;
    struct go_frame frame = graph->frames[offset];
    if (instruction->condition != CONDITION_ALWAYS)
        reach(graph, offset + instruction->size, &frame);
    for (size_t i = 0; i < instruction->effect_count; i++)
        apply(graph, &instruction->effects[i], &frame);
    clobber(architecture, instruction->clobbered, &frame);
    if (is_call(instruction))
        clobber_by_call(architecture, &frame);
    /* A path that gives up its return address follows a call that never returns, as of panicUnaligned in the
     * atomic operations for ARM. */
    if (frame.saved_lr && frame.sp > frame.saved_lr && !frame.has_lr && !frame.is_switched)
        return;
    if (instruction->flow == FLOW_JUMP)
        reach(graph, instruction->target - graph->start, &frame);
    else if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_SYSTEM_CALL || is_call(instruction))
        reach(graph, offset + instruction->size, &frame);
}

struct go_frame go_assembly_frame(const struct code *code, const struct go_function *function,
                                  uint64_t address, bool is_calling)
{
    struct assembly_graph graph = {
        .code = code, .start = function->start, .size = function->end - function->start};
    if (graph.size > MAX_FUNCTION_SIZE)
        return (struct go_frame){0};
    graph.keepers = find_keepers(&graph);
    graph.frames = allocate((size_t)graph.size, sizeof *graph.frames);
    reach(&graph, 0,
          &(struct go_frame){
              .is_reached = true, .has_lr = has_link_register(code->architecture), .keeper = NO_REGISTER});
    struct go_frame found = {0};
    for (int visits = 0; graph.pending.count && visits < MAX_VISITS; visits++) {
        const uint64_t offset = graph.pending.items[--graph.pending.count];
        struct instruction instruction;
        const bool is_valid = decode(&graph, offset, &instruction);
        /* A return shows that lr is in place, whatever a path that calls runtime.abort has left there. */
        if (is_valid && has_link_register(code->architecture) &&
            jump_register(&instruction) == code->architecture->lr)
            graph.frames[offset].has_lr = true;
        if (is_valid)
            visit(&graph, offset, &instruction);
        /* Other paths may join after a call, so a calling frame goes by the call itself. */
        if (is_calling
                ? is_valid && is_call(&instruction) && graph.start + offset + instruction.size == address
                : graph.start + offset == address)
            found = graph.frames[offset];
    }
    if (is_calling)
        clobber_by_call(code->architecture, &found);
    found.is_reached &= !graph.pending.count;
    array_deinit(&graph.pending);
    free(graph.frames);
    return found;
}
