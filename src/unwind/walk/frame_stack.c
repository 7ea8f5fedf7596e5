#include "unwind/walk/frame_stack.h"

#include "unwind/tables/expression.h"

enum {
    MAX_STEPS = 1 << 16, /* of expressions and register look-ups, in one walk */
    MAX_NESTING = 48,
};

/* One frame, as its rule sees it. */
struct view {
    struct frame_stack *stack;
    size_t depth;
    unsigned nesting;
};

void frame_stack_reset(struct frame_stack *stack, const struct task *task, const struct snapshot *snapshot,
                       uint64_t pc)
{
    stack->architecture = task->architecture;
    stack->task = task;
    stack->snapshot = *snapshot;
    stack->steps_left = MAX_STEPS;
    stack->has_chosen = false;
    stack->frames.count = 0;
    array_push(&stack->frames,
               (struct walked_frame){
                   .pc = pc, .sp = snapshot->sp, .is_interrupted = true, .known_register = NO_REGISTER});
}

bool frame_stack_read_beyond(struct frame_stack *stack, uint64_t address, size_t size, uint64_t *value)
{
    const struct memory_reader *reader = stack->snapshot.beyond;
    uint8_t bytes[sizeof *value];
    if (!reader || size > sizeof bytes || !reader->read(reader->context, address, bytes, size)) {
        stack->wanted_size = address - stack->snapshot.sp + size;
        return false;
    }
    struct cursor cursor = cursor_little_endian((struct span){bytes, size});
    *value = cursor_unsigned(&cursor, size);
    return true;
}

static bool locate(const struct view *view, struct location location, bool is_cfa, uint64_t *result);

static bool is_in_memory(struct location location)
{
    return location.kind == LOCATION_MEMORY || location.kind == LOCATION_MEMORY_EXPRESSION;
}

static bool find_saved_register(const struct view *view, unsigned number, uint64_t *value)
{
    struct frame_stack *stack = view->stack;
    const struct walked_frame *frames = stack->frames.items;
    for (size_t depth = view->depth; depth--;) {
        if (!register_in(frames[depth].rule->changed, number))
            continue;
        const struct location location = frames[depth].rule->registers[number];
        const struct view callee = {stack, depth, view->nesting + 1};
        if (!locate(&callee, location, false, value))
            return false;
        if (!is_in_memory(location))
            return true;
        /* CFI goes on naming the slot of a register that an epilogue has popped. */
        if (!frames[depth].is_interrupted || *value >= frames[depth].sp)
            return frame_stack_read(stack, *value, stack->architecture->word_size, value);
    }
    return task_register(stack->task, number, value);
}

static bool read_register(void *context, unsigned number, uint64_t *value)
{
    const struct view *view = context;
    const struct architecture *architecture = view->stack->architecture;
    struct walked_frame *frame = &view->stack->frames.items[view->depth];
    if (number == architecture->sp || number == architecture->pc) {
        *value = number == architecture->sp ? frame->sp : frame->pc;
        return true;
    }
    if (number >= NO_REGISTER)
        return false;
    if (frame->known_register != number) {
        if (!find_saved_register(view, number, value))
            return false;
        frame->known_register = (uint8_t)number;
        frame->known_value = *value;
    }
    *value = frame->known_value;
    return true;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
    const struct view *view = context;
    return frame_stack_read(view->stack, address, size, value);
}

static bool read_saved_sp(struct view *view, struct location location, uint64_t *sp)
{
    const struct architecture *architecture = view->stack->architecture;
    uint64_t address = view->stack->frames.items[view->depth].sp + location.base;
    if (location.kind == LOCATION_SAVED_SP_AT_FP) {
        if (!read_register(view, architecture->record.pointer, &address))
            return false;
        address += (uint64_t)(int16_t)location.base;
    }
    return frame_stack_read(view->stack, address, architecture->word_size, sp);
}

/* The value that a location stands for, or its address if it is in memory. */
static bool locate(const struct view *view, struct location location, bool is_cfa, uint64_t *result)
{
    struct frame_stack *stack = view->stack;
    const struct walked_frame *frame = &stack->frames.items[view->depth];
    if (location.kind == LOCATION_UNDEFINED || view->nesting > MAX_NESTING || !stack->steps_left)
        return false;
    stack->steps_left--;
    struct view inner = *view;
    if (location_is_expression(location)) {
        const struct expression_context context = {stack->architecture->word_size, &inner, read_register,
                                                   read_memory, &stack->steps_left};
        return expression_evaluate(&context, span_from(frame->rule->expressions, (uint64_t)location.offset),
                                   is_cfa ? NULL : &frame->cfa, result);
    }
    uint64_t base = frame->cfa;
    if (location.kind >= LOCATION_SAVED_SP
            ? !read_saved_sp(&inner, location, &base)
            : location.base != REGISTER_CFA && !read_register(&inner, location.base, &base))
        return false;
    *result = base + (uint64_t)location.offset + (location.kind == LOCATION_SP_PLUS_REGISTER ? frame->sp : 0);
    return true;
}

bool frame_stack_register(struct frame_stack *stack, size_t depth, unsigned number, uint64_t *value)
{
    struct view view = {stack, depth, 0};
    return read_register(&view, number, value);
}

bool frame_stack_evaluate(struct frame_stack *stack, size_t depth, struct location location, uint64_t *value)
{
    const struct view view = {stack, depth, 0};
    uint64_t located;
    if (!locate(&view, location, location_equals(location, stack->frames.items[depth].rule->cfa), &located))
        return false;
    if (is_in_memory(location))
        return frame_stack_read(stack, located, stack->architecture->word_size, value);
    *value = located;
    return true;
}
