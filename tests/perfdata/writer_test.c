#include "support/unit.h"

#include "base/cursor.h"
#include "perfdata/embedded.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"
#include "support/random.h"

#include <zstd.h>

/* The contents of a pipe's compressed records, inflated. None may outgrow the buffer that perf gives it. */
static struct buffer inflate_pipe(struct span pipe)
{
    enum {
        STATED_LIMIT = 512 << 10
    };
    struct buffer inflated = {0};
    ZSTD_DCtx *context = ZSTD_createDCtx();
    struct cursor cursor = cursor_over(span_from(pipe, PIPE_HEADER_SIZE), false);
    while (cursor_left(&cursor)) {
        const uint32_t type = cursor_u32(&cursor);
        cursor_u16(&cursor);
        const struct span payload = cursor_take(&cursor, (uint64_t)cursor_u16(&cursor) - RECORD_HEADER_SIZE);
        if (type != RECORD_COMPRESSED)
            continue;
        ZSTD_inBuffer input = {payload.data, payload.size, 0};
        ZSTD_outBuffer room = {buffer_extend(&inflated, STATED_LIMIT), STATED_LIMIT, 0};
        assert_false(ZSTD_isError(ZSTD_decompressStream(context, &room, &input)));
        assert_int_equal(input.pos, input.size);
        inflated.size -= room.size - room.pos;
    }
    assert_false(cursor.failed);
    ZSTD_freeDCtx(context);
    return inflated;
}

TEST(exactly_the_accepted_records_come_back_within_the_limit)
{
    for (uint64_t round = 0; round < 12; round++) {
        uint64_t seed = round;
        const uint64_t limit = 1000 + random_below(&seed, 1 << 20), noise = round % 2 ? UINT64_MAX : 0xff;
        struct buffer output = {0}, accepted = {0}, record = {0};
        const struct writer_options options = {.is_pipe = true, .compression_level = 1, .max_size = limit};
        struct writer *writer = writer_create(&options, &output);
        while (!writer_is_full(writer)) {
            buffer_append(&accepted, record.data, record.size);
            record_begin(&record, PERF_RECORD_SAMPLE, 0);
            for (size_t words = random_below(&seed, 8000); words--;)
                buffer_append_u64(&record, random_next(&seed) & noise);
            record_end(&record);
            writer_add_record(writer, buffer_span(&record));
        }
        assert_int_equal(writer_finish(writer).size, 0);
        assert_true(output.size <= limit && output.size + record.size + 100 > limit);
        struct buffer inflated = inflate_pipe(buffer_span(&output));
        assert_true(span_equals(buffer_span(&inflated), buffer_span(&accepted)));
        writer_destroy(writer);
        buffer_deinit(&inflated);
        buffer_deinit(&output);
        buffer_deinit(&accepted);
        buffer_deinit(&record);
    }
}

/* Users keep recordings, so these bytes must always read the same. They are little-endian. */
static const uint8_t version_1_pids[] = "UNSPOOL\0\1\0\3\0\20\0\0\0"
                                        "\11\0\0\0\0\0\0\0\322\4\0\0\7\0\0\0";
enum {
    PIDS_SIZE = sizeof version_1_pids - 1
};

TEST(version_1_of_embedded_data_is_read_only_when_whole)
{
    const struct embedded pids =
        embedded_decode((struct span){version_1_pids, PIDS_SIZE}, HOST_IS_BIG_ENDIAN);
    assert_true(pids.kind == EMBEDDED_KIND_INNER_PID && pids.time == 9 && pids.pid == 1234 &&
                pids.inner_pid == 7);
    for (size_t size = 0; size < PIDS_SIZE; size++)
        assert_true(embedded_decode((struct span){version_1_pids, size}, HOST_IS_BIG_ENDIAN).kind ==
                    EMBEDDED_KIND_NONE);
}

static enum embedded_kind kind_with_byte(size_t offset, uint8_t value)
{
    uint8_t body[PIDS_SIZE];
    memcpy(body, version_1_pids, sizeof body);
    body[offset] = value;
    return embedded_decode((struct span){body, sizeof body}, HOST_IS_BIG_ENDIAN).kind;
}

TEST(foreign_records_and_later_encodings_are_told_apart)
{
    assert_true(kind_with_byte(0, 'X') == EMBEDDED_KIND_NONE);
    assert_true(kind_with_byte(8, 2) == EMBEDDED_KIND_TOO_NEW);
    assert_true(kind_with_byte(10, 99) == EMBEDDED_KIND_NONE);
    assert_true(kind_with_byte(10, 2) == EMBEDDED_KIND_KALLSYMS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_accepted_records_come_back_within_the_limit),
        cmocka_unit_test(version_1_of_embedded_data_is_read_only_when_whole),
        cmocka_unit_test(foreign_records_and_later_encodings_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
