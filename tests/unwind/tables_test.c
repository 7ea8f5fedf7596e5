/* What no compiler at hand emits: most DWARF operations, and SFrame's later versions. The values are worked
 * out from the specifications. */
#include "support/unit.h"

#include "base/buffer.h"
#include "unwind/tables/cfi_program.h"
#include "unwind/tables/expression.h"
#include "unwind/tables/sframe.h"

#include <dwarf.h>

#define BYTES(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

static bool read_register(void *frame, unsigned number, uint64_t *value)
{
    (void)frame;
    *value = number * 1000;
    return number < 47;
}

static bool read_memory(void *frame, uint64_t address, size_t size, uint64_t *value)
{
    (void)frame;
    *value = address * 10 + size % 4;
    return address != 0;
}

static bool evaluate(uint8_t word_size, struct span program, uint64_t *result)
{
    struct buffer bytes = {0};
    buffer_append_char(&bytes, (char)program.size);
    buffer_append(&bytes, program.data, program.size);
    uint32_t steps = 1000;
    const struct expression_context context = {word_size, NULL, read_register, read_memory, &steps};
    const bool done = expression_evaluate(&context, buffer_span(&bytes), NULL, result);
    buffer_deinit(&bytes);
    return done;
}

TEST(expressions_compute)
{
    const struct {
        int64_t expected;
        struct span program;
    } cases[] = {
        {7008, BYTES(DW_OP_breg7, 8)},
        {45999, BYTES(DW_OP_bregx, 46, 0x7f)},
        {60000, BYTES(DW_OP_breg6, 0, DW_OP_deref)},
        {52, BYTES(DW_OP_lit5, DW_OP_deref_size, 2)},
        {-2, BYTES(DW_OP_const1s, 0xfe)},
        {0xfffe, BYTES(DW_OP_const2u, 0xfe, 0xff)},
        {-2, BYTES(DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff)},
        {300, BYTES(DW_OP_lit0, DW_OP_plus_uconst, 0xac, 2)},
        {-3, BYTES(DW_OP_consts, 0x79, DW_OP_lit2, DW_OP_div)},
        {1, BYTES(DW_OP_lit7, DW_OP_lit3, DW_OP_mod)},
        {-4, BYTES(DW_OP_consts, 0x78, DW_OP_lit1, DW_OP_shra)},
        {0, BYTES(DW_OP_lit1, DW_OP_const1u, 64, DW_OP_shl)},
        {1, BYTES(DW_OP_consts, 0x7f, DW_OP_lit0, DW_OP_lt)},
        {5, BYTES(DW_OP_lit5, DW_OP_neg, DW_OP_abs)},
        {3, BYTES(DW_OP_lit2, DW_OP_lit5, DW_OP_swap, DW_OP_minus)},
        {2, BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot)},
        {3, BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2)},
        {4, BYTES(DW_OP_lit4, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9)},
        {9, BYTES(DW_OP_lit4, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit9)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t result;
        assert_true(evaluate(8, cases[i].program, &result));
        assert_int_equal(result, cases[i].expected);
        assert_true(evaluate(4, cases[i].program, &result));
        assert_int_equal(result, (uint32_t)cases[i].expected);
    }
}

/* The CFI of every x86-64 PLT rests on one of them. */
TEST(comparisons_are_signed_and_tell_equal_values)
{
    const struct {
        uint8_t opcode;
        bool if_less, if_equal, if_greater;
    } cases[] = {
        {DW_OP_lt, true, false, false}, {DW_OP_le, true, true, false}, {DW_OP_eq, false, true, false},
        {DW_OP_ne, true, false, true},  {DW_OP_ge, false, true, true}, {DW_OP_gt, false, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const bool expected[] = {cases[i].if_less, cases[i].if_equal, cases[i].if_greater};
        for (int value = -1; value <= 1; value++) {
            uint64_t result;
            assert_true(
                evaluate(8, BYTES(DW_OP_const1s, (uint8_t)value, DW_OP_lit0, cases[i].opcode), &result));
            assert_int_equal(result, expected[value + 1]);
        }
    }
}

TEST(bad_expressions_fail)
{
    const struct span programs[] = {
        BYTES(DW_OP_nop),
        BYTES(DW_OP_lit1, DW_OP_plus),
        BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div),
        BYTES(DW_OP_lit0, DW_OP_deref),
        BYTES(DW_OP_bregx, 50, 0),
        BYTES(DW_OP_const4u, 1),
        BYTES(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), /* for ever */
        BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff), /* until the stack is full */
        BYTES(DW_OP_lit1, DW_OP_lit1, DW_OP_call_frame_cfa),
    };
    uint64_t result;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        assert_false(evaluate(8, programs[i], &result));
}

TEST(cfi_restores_the_cfas_register_with_the_state)
{
    const struct cfi_entry entry = {
        .initial_program = BYTES(DW_CFA_def_cfa, 7, 8),
        .program = BYTES(DW_CFA_remember_state, DW_CFA_def_cfa, 6, 16, DW_CFA_advance_loc | 1,
                         DW_CFA_restore_state, DW_CFA_def_cfa_offset, 24),
        .code_alignment = 1,
    };
    struct cfi_row row;
    assert_true(cfi_find_row(&entry, 0, &row));
    assert_true(location_equals(row.cfa, location_value(6, 16)));
    assert_true(cfi_find_row(&entry, 1, &row));
    assert_true(location_equals(row.cfa, location_value(7, 24)));
}

/* An x86-64 section at 0x1000, with one function. */
static bool find_sframe_rule(uint8_t version, uint8_t flags, struct span function, struct span rows,
                             uint64_t address, struct rule *rule)
{
    struct buffer section = {0};
    const struct span header =
        BYTES(0xe2, 0xde, version, flags, 3, 0, 0xf8, 0, 1, 0, 0, 0, 0, 0, 0, 0, (uint8_t)rows.size, 0, 0, 0,
              0, 0, 0, 0, (uint8_t)function.size, 0, 0, 0);
    buffer_append(&section, header.data, header.size);
    buffer_append(&section, function.data, function.size);
    buffer_append(&section, rows.data, rows.size);
    struct sframe_table table;
    struct sframe_function found;
    const bool has_rule =
        sframe_table_init(&table, architecture_of(ARCH_X86_64), buffer_span(&section), 0x1000) &&
        sframe_find(&table, address, &found) && sframe_find_rule(&table, &found, address, rule);
    buffer_deinit(&section);
    return has_rule;
}

TEST(sframe_2_starts_count_from_the_section_or_the_field)
{
    const struct span function = BYTES(0, 1, 0, 0, 0x20, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0);
    const struct span rows = BYTES(0, 0x03, 8, 4, 0x04, 16, 0xf0);
    struct rule rule = {0};
    assert_true(find_sframe_rule(2, 1, function, rows, 0x1104, &rule));
    assert_true(location_equals(rule.cfa, location_value(6, 16)));
    assert_true(location_equals(rule.registers[6], location_memory(REGISTER_CFA, -16)));
    assert_false(find_sframe_rule(2, 1, function, rows, 0x1120, &rule));

    assert_false(find_sframe_rule(2, 5, function, rows, 0x1104, &rule));
    assert_true(find_sframe_rule(2, 5, function, rows, 0x1100 + 28, &rule));
    assert_true(location_equals(rule.cfa, location_value(7, 8)));
}

TEST(sframe_rows_of_a_plt_repeat_in_each_entry)
{
    /* Entries of 16 bytes, each of which has pushed a word from its offset 11 on. */
    const struct span function = BYTES(0, 1, 0, 0, 0x30, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0x10, 16, 0, 0);
    const struct span rows = BYTES(0, 0x03, 8, 11, 0x03, 16);
    for (uint64_t offset = 0; offset < 0x30; offset++) {
        struct rule rule = {0};
        assert_true(find_sframe_rule(2, 1, function, rows, 0x1100 + offset, &rule));
        assert_true(location_equals(rule.cfa, location_value(7, offset % 16 < 11 ? 8 : 16)));
    }
}

TEST(sframe_3_has_flexible_and_outermost_rows)
{
    const struct span function = BYTES(0, 1, 0, 0, 0, 0, 0, 0, 0x20, 0, 0, 0, 0, 0, 0, 0);
    /* CFA = [rbp - 8], the usual return address, rbp = [rbp]; from offset 8, no caller. */
    const struct span rows = BYTES(2, 0, 0, 1, 0, 0, 5 << 1, 6 << 3 | 3, 0xf8, 0, 6 << 3 | 3, 0, 8, 0);
    struct rule rule = {0};
    assert_true(find_sframe_rule(3, 1, function, rows, 0x1107, &rule));
    assert_true(location_equals(rule.cfa, location_memory(6, -8)));
    assert_true(location_equals(rule.return_address, location_memory(REGISTER_CFA, -8)));
    assert_true(location_equals(rule.registers[6], location_memory(6, 0)));
    assert_true(find_sframe_rule(3, 1, function, rows, 0x1108, &rule));
    assert_true(rule_is_root(&rule));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(comparisons_are_signed_and_tell_equal_values),
        cmocka_unit_test(bad_expressions_fail),
        cmocka_unit_test(cfi_restores_the_cfas_register_with_the_state),
        cmocka_unit_test(sframe_2_starts_count_from_the_section_or_the_field),
        cmocka_unit_test(sframe_rows_of_a_plt_repeat_in_each_entry),
        cmocka_unit_test(sframe_3_has_flexible_and_outermost_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
