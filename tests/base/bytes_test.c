#include "support/unit.h"

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/lines.h"

#define LITERAL(text) ((struct span){(const uint8_t *)(text), sizeof(text) - 1})

TEST(cursor_reads_either_byte_order_and_stays_failed)
{
    struct cursor cursor = cursor_over(LITERAL("\1\2\3\4\5"), !HOST_IS_BIG_ENDIAN);
    assert_int_equal(cursor_u16(&cursor), 0x0102);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_true(cursor.failed);
    cursor_seek(&cursor, 0);
    assert_int_equal(cursor_u8(&cursor), 0);

    cursor = cursor_little_endian(LITERAL("12345678"));
    assert_int_equal(cursor_take_array(&cursor, UINT64_C(1) << 61, 8).size, 0);
    assert_true(cursor.failed);
}

TEST(cursor_reads_leb128_and_strings)
{
    struct cursor cursor = cursor_little_endian(LITERAL("\xb9\x64\x80\x7fok\0no end"));
    assert_int_equal(cursor_uleb128(&cursor), 12857);
    assert_int_equal(cursor_sleb128(&cursor), -128);
    assert_string_equal(cursor_string(&cursor), "ok");
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

TEST(printable_text_keeps_characters_and_escapes_the_rest)
{
    struct buffer text = {0};
    buffer_append_printable(
        &text,
        "caf\xc3\xa9\n\x1b[0m\xff\xc2\x9b\xed\xa0\x80\xe2\x80\xae\xe2\x82"); // NOLINT(misc-misleading-bidirectional)
    assert_string_equal(buffer_string(&text),
                        "caf\xc3\xa9\\x0a\\x1b[0m\\xff\\xc2\\x9b\\xed\\xa0\\x80\\xe2\\x80\\xae\\xe2\\x82");
    buffer_deinit(&text);
}

TEST(lines_read_the_same_however_they_were_saved)
{
    const struct span forms[] = {
        LITERAL("1f T a\n2 t b\n"),
        LITERAL("\xef\xbb\xbf\r\n0x1F\tT a \r\n\r\n2 t b"),
        LITERAL("\xff\xfe"
                "1\0f\0 \0T\0 \0a\0\r\0\n\0"
                "2\0 \0t\0 \0b\0"),
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct buffer text = {0};
        buffer_append(&text, forms[i].data, forms[i].size);
        lines_normalize(&text);
        struct span rest = buffer_span(&text), line;
        uint64_t value = 0;
        assert_true(lines_next(&rest, &line));
        assert_true(word_to_hex(line_take_word(&line), &value));
        assert_int_equal(value, 0x1f);
        assert_true(span_equals(line, span_of_string("T a")));
        assert_true(lines_next(&rest, &line));
        assert_true(span_equals(line, span_of_string("2 t b")));
        assert_false(lines_next(&rest, &line));
        buffer_deinit(&text);
    }
}

TEST(build_ids_match_when_padded_or_cut)
{
    const struct build_id brief = build_id_from_bytes(LITERAL("12345678"));
    const struct build_id padded = build_id_from_bytes(LITERAL("12345678\0\0\0\0\0\0\0\0\0\0\0\0"));
    const struct build_id cut = build_id_from_bytes(LITERAL("12345678901234567890"));
    const struct build_id whole = build_id_from_bytes(LITERAL("12345678901234567890123456789012"));
    const struct build_id none = build_id_from_bytes(LITERAL("\0\0\0\0"));
    assert_true(build_id_matches(&brief, &padded));
    assert_true(build_id_matches(&cut, &whole));
    assert_false(build_id_matches(&brief, &cut));
    assert_false(build_id_matches(&none, &none));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cursor_reads_either_byte_order_and_stays_failed),
        cmocka_unit_test(cursor_reads_leb128_and_strings),
        cmocka_unit_test(printable_text_keeps_characters_and_escapes_the_rest),
        cmocka_unit_test(lines_read_the_same_however_they_were_saved),
        cmocka_unit_test(build_ids_match_when_padded_or_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
