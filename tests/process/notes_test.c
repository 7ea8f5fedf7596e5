#include "support/unit.h"

#include "perfdata/format.h"
#include "process/finished/notes.h"

static struct sample sample_with(const struct event *event, const struct buffer *notes)
{
    return (struct sample){.event = event, .notes = {notes->data, notes->size - NOTES_TAIL_SIZE}};
}

/* It fails for a new source or runtime until that has a code. */
TEST(every_source_comes_back)
{
    struct source_codes codes = {0};
    struct frame written[UINT8_MAX] = {0}, read[UINT8_MAX] = {0};
    for (uint8_t via = 0; via < via_count(); via++)
        written[via] = (struct frame){.via = via, .sp = via % 5 ? UINT64_C(1) << via : 0};
    struct buffer notes = {0};
    struct unwound unwound = {written, via_count(), .lacks_link_register = true}, result = {0};
    notes_encode(&codes, &unwound, &(struct kept_snapshot){0}, 4, RECORD_MAX_SIZE, &notes);
    const struct sample sample = sample_with(&(struct event){0}, &notes);
    assert_false(notes_apply(&codes, &sample, read, via_count(), &result).abi);
    for (uint8_t via = 0; via < via_count(); via++) {
        assert_string_equal(via_name(read[via].via), via_name(via));
        assert_int_equal(read[via].sp, written[via].sp);
    }
    assert_true(result.lacks_link_register);
    buffer_deinit(&notes);
}

TEST(any_distance_between_frames_comes_back)
{
    static const uint64_t distances[] = {0, 4, 1, 6, 252, 256, 8, 8, (uint64_t)-16, UINT64_C(1) << 62, 0, 16};
    struct frame written[COUNT_OF(distances)], read[COUNT_OF(distances)];
    uint64_t sp = 0x7ff0;
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        read[i] = written[i] = (struct frame){.kind = i == 7 ? FRAME_GAP : FRAME_CALLING};
        written[i].via = SOURCE_CFI;
        written[i].sp = i == 7 ? 0 : (sp += distances[i]);
    }
    struct source_codes codes = {0};
    struct buffer notes = {0};
    struct unwound unwound = {.frames = written, .count = COUNT_OF(written)};
    notes_encode(&codes, &unwound, &(struct kept_snapshot){0}, 4, RECORD_MAX_SIZE, &notes);
    const struct sample sample = sample_with(&(struct event){0}, &notes);
    notes_apply(&codes, &sample, read, COUNT_OF(read), &unwound);
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        assert_true(read[i].sp == written[i].sp && read[i].via == SOURCE_CFI);
    buffer_deinit(&notes);
}

TEST(a_snapshot_is_cut_to_fit_and_then_counts_as_full)
{
    static const uint8_t registers[16] = "registers", stack[100] = "stack";
    const struct kept_snapshot whole = {
        REGISTER_ABI_64, {registers, sizeof registers}, {stack, sizeof stack}, false};
    const struct event event = {.user_register_count = 2};
    struct source_codes codes = {0};
    for (size_t room = LEAST_NOTES_SIZE; room <= 200; room++) {
        struct frame frames[3] = {{.sp = 1 << 30}, {.sp = 1 << 29}, {.sp = 1 << 28}};
        struct buffer notes = {0};
        struct unwound result = {0};
        notes_encode(&codes, &(struct unwound){.frames = frames, .count = 3}, &whole, 4, room, &notes);
        assert_true(notes.size <= room && notes.size % 8 == 0);
        const struct sample sample = sample_with(&event, &notes);
        const struct kept_snapshot kept = notes_apply(&codes, &sample, frames, 3, &result);
        assert_int_equal(result.lacks_snapshot, !kept.abi);
        assert_true(room < 200 || kept.stack.size == sizeof stack);
        if (kept.abi) {
            assert_true(span_equals(kept.registers, whole.registers) &&
                        span_starts_with(whole.stack, kept.stack));
            assert_int_equal(kept.is_full, kept.stack.size < sizeof stack);
        }
        buffer_deinit(&notes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_comes_back),
        cmocka_unit_test(any_distance_between_frames_comes_back),
        cmocka_unit_test(a_snapshot_is_cut_to_fit_and_then_counts_as_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
