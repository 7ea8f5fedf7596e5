#include "support/unit.h"

#include "resolve/stitch.h"

static const uint8_t snapshot[8];
static const struct sample thread = {.pid = 1, .tid = 1, .user_stack = {snapshot, sizeof snapshot}};

/* Each letter is a return address, innermost first; the last lies `depth` frames below the root. */
static struct unwound stack_of(const char *letters, size_t depth, struct frame *frames)
{
    const size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct frame){.address = (uint8_t)letters[i],
                                   .offset = (uint8_t)letters[i],
                                   .sp = 1000 - 16 * (depth + count - i),
                                   .kind = FRAME_CALLING};
    return (struct unwound){.frames = frames, .count = count, .end = depth ? END_TRUNCATED : END_ROOT};
}

static void learn(struct stitcher *stitcher, const char *letters, size_t depth)
{
    struct frame frames[8];
    const struct unwound unwound = stack_of(letters, depth, frames);
    stitcher_learn(stitcher, &thread, &unwound);
}

static void expect(struct stitcher *stitcher, const struct sample *sample, const char *letters, size_t depth,
                   const char *completed, enum stack_end end)
{
    struct frame frames[8];
    struct unwound unwound = stack_of(letters, depth, frames);
    stitcher_complete(stitcher, sample, 5, &unwound);
    assert_int_equal(unwound.count, strlen(completed));
    assert_int_equal(unwound.end, end);
    for (size_t i = 0; i < unwound.count; i++) {
        assert_int_equal(unwound.frames[i].address, completed[i]);
        assert_int_equal(unwound.frames[i].via == SOURCE_STITCHED, i >= strlen(letters));
    }
}

TEST(pieces_from_several_samples_join)
{
    struct stitcher *stitcher = stitcher_create();
    learn(stitcher, "cb", 1);
    learn(stitcher, "ba", 0);
    expect(stitcher, &thread, "dc", 2, "dcba", END_ROOT);
    expect(stitcher, &thread, "fedc", 2, "fedcb", END_DEPTH_LIMIT);
    expect(stitcher, &thread, "dc", 3, "dc", END_TRUNCATED);
    expect(stitcher, &(struct sample){.pid = 1, .tid = 2}, "dc", 2, "dc", END_TRUNCATED);
    stitcher_destroy(stitcher);
}

TEST(it_stops_where_two_paths_meet)
{
    struct stitcher *stitcher = stitcher_create();
    learn(stitcher, "dcxa", 0);
    learn(stitcher, "cya", 0);
    learn(stitcher, "cxa", 0);
    expect(stitcher, &thread, "ed", 3, "edc", END_TRUNCATED);
    expect(stitcher, &thread, "cy", 1, "cya", END_ROOT);
    stitcher_destroy(stitcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_from_several_samples_join),
        cmocka_unit_test(it_stops_where_two_paths_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
