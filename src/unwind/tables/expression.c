#include "unwind/tables/expression.h"

#include "base/cursor.h"
#include "unwind/tables/dwarf_codes.h"

enum {
    STACK_SIZE = 64,
};

/* Every fault is recorded by failing `program`, which also ends it. */
struct evaluator {
    const struct expression_context *context;
    struct cursor program;
    uint64_t stack[STACK_SIZE];
    size_t depth;
};

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == STACK_SIZE)
        cursor_fail(&evaluator->program);
    else
        evaluator->stack[evaluator->depth++] = evaluator->context->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct evaluator *evaluator, size_t index)
{
    if (index < evaluator->depth)
        return evaluator->stack[evaluator->depth - 1 - index];
    cursor_fail(&evaluator->program);
    return 0;
}

static uint64_t pop(struct evaluator *evaluator)
{
    const uint64_t value = peek(evaluator, 0);
    evaluator->depth -= evaluator->depth > 0;
    return value;
}

static int64_t as_signed(const struct evaluator *evaluator, uint64_t value)
{
    return sign_extend(value, evaluator->context->word_size * 8U);
}

static void push_register(struct evaluator *evaluator, uint64_t number, int64_t offset)
{
    const struct expression_context *context = evaluator->context;
    uint64_t value;
    if (number <= INT8_MAX && context->read_register(context->frame, (unsigned)number, &value))
        push(evaluator, value + (uint64_t)offset);
    else
        cursor_fail(&evaluator->program);
}

static void dereference(struct evaluator *evaluator, size_t size)
{
    const struct expression_context *context = evaluator->context;
    const uint64_t address = pop(evaluator);
    uint64_t value;
    if (!evaluator->program.failed && context->read_memory(context->frame, address, size, &value))
        push(evaluator, value);
    else
        cursor_fail(&evaluator->program);
}

static bool combine(const struct evaluator *evaluator, uint8_t opcode, uint64_t a, uint64_t b,
                    uint64_t *result)
{
    const int64_t signed_a = as_signed(evaluator, a), signed_b = as_signed(evaluator, b);
    switch (opcode) {
        // clang-format off
    case DW_OP_and:   *result = a & b; return true;
    case DW_OP_or:    *result = a | b; return true;
    case DW_OP_xor:   *result = a ^ b; return true;
    case DW_OP_plus:  *result = a + b; return true;
    case DW_OP_minus: *result = a - b; return true;
    case DW_OP_mul:   *result = a * b; return true;
    case DW_OP_mod:   *result = b ? a % b : 0; return b != 0;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; return true;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; return true;
    case DW_OP_shra:  *result = (uint64_t)(signed_a >> MIN(b, 63)); return true;
    case DW_OP_eq:    *result = a == b; return true;
    case DW_OP_ne:    *result = a != b; return true;
    case DW_OP_ge:    *result = signed_a >= signed_b; return true;
    case DW_OP_gt:    *result = signed_a > signed_b; return true;
    case DW_OP_le:    *result = signed_a <= signed_b; return true;
    case DW_OP_lt:    *result = signed_a < signed_b; return true;
        // clang-format on
    case DW_OP_div:
        if (signed_b == 0)
            return false;
        *result = signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
        return true;
    default:
        return false;
    }
}

static void execute_binary(struct evaluator *evaluator, uint8_t opcode)
{
    const uint64_t b = pop(evaluator), a = pop(evaluator);
    uint64_t result;
    if (combine(evaluator, opcode, a, b, &result))
        push(evaluator, result);
    else
        cursor_fail(&evaluator->program);
}

/* Moves the top of the stack below the next `count - 1` entries. */
static void rotate(struct evaluator *evaluator, size_t count)
{
    peek(evaluator, count - 1);
    if (evaluator->program.failed)
        return;
    uint64_t *bottom = evaluator->stack + evaluator->depth - count;
    const uint64_t top = peek(evaluator, 0);
    memmove(bottom + 1, bottom, (count - 1) * sizeof *bottom);
    *bottom = top;
}

static void execute(struct evaluator *evaluator, uint8_t opcode)
{
    struct cursor *program = &evaluator->program;
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_constu:
        push(evaluator, cursor_uleb128(program));
        break;
    case DW_OP_consts:
        push(evaluator, (uint64_t)cursor_sleb128(program));
        break;
    case DW_OP_regx:
    case DW_OP_bregx: {
        const uint64_t number = cursor_uleb128(program);
        push_register(evaluator, number, opcode == DW_OP_bregx ? cursor_sleb128(program) : 0);
        break;
    }
    case DW_OP_dup:
    case DW_OP_over:
        push(evaluator, peek(evaluator, opcode == DW_OP_over));
        break;
    case DW_OP_pick:
        push(evaluator, peek(evaluator, cursor_u8(program)));
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(evaluator, opcode == DW_OP_rot ? 3 : 2);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(evaluator, opcode == DW_OP_deref ? evaluator->context->word_size : cursor_u8(program));
        break;
    case DW_OP_abs:
    case DW_OP_neg: {
        const uint64_t value = pop(evaluator);
        push(evaluator, opcode == DW_OP_neg || as_signed(evaluator, value) < 0 ? -value : value);
        break;
    }
    case DW_OP_not:
        push(evaluator, ~pop(evaluator));
        break;
    case DW_OP_plus_uconst:
        push(evaluator, pop(evaluator) + cursor_uleb128(program));
        break;
    case DW_OP_skip:
    case DW_OP_bra: {
        const int64_t distance = cursor_signed(program, 2);
        if (opcode == DW_OP_skip || pop(evaluator))
            cursor_seek(program, program->position + (uint64_t)distance);
        break;
    }
    default:
        execute_binary(evaluator, opcode);
    }
}

bool expression_evaluate(const struct expression_context *context, struct span bytes, const uint64_t *initial,
                         uint64_t *result)
{
    struct cursor outer = cursor_little_endian(bytes);
    struct evaluator evaluator = {
        context, cursor_little_endian(cursor_take(&outer, cursor_uleb128(&outer))), {0}, 0};
    if (initial)
        push(&evaluator, *initial);
    struct cursor *program = &evaluator.program;
    while (cursor_left(program)) {
        if (!*context->steps_left)
            return false;
        --*context->steps_left;
        const uint8_t opcode = cursor_u8(program);
        if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
            push(&evaluator, opcode - (unsigned)DW_OP_lit0);
        } else if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31) {
            push_register(&evaluator, opcode - (unsigned)DW_OP_reg0, 0);
        } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
            push_register(&evaluator, opcode - (unsigned)DW_OP_breg0, cursor_sleb128(program));
        } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) { /* unsigned and signed by turns */
            const size_t size = 1U << (opcode - DW_OP_const1u) / 2;
            push(&evaluator,
                 opcode & 1 ? (uint64_t)cursor_signed(program, size) : cursor_unsigned(program, size));
        } else {
            execute(&evaluator, opcode);
        }
    }
    *result = pop(&evaluator);
    return !outer.failed && !program->failed;
}
