/* What a script cannot say: structures of other releases, and handles that are mixed or nested. */
#include "support/unit.h"

#include <string.h>
#include <unspool/unspool.h>

static const uint64_t sp_and_pc[] = {0x7000, 0};

static struct unspool_process *create_process(struct unspool **session)
{
    struct unspool_process *process;
    assert_int_equal(unspool_create(NULL, session), UNSPOOL_OK);
    assert_int_equal(unspool_process_create(*session, "x86_64", 0, &process), UNSPOOL_OK);
    return process;
}

TEST(options_of_a_later_release_pass_unless_they_ask_for_more)
{
    struct {
        struct unspool_options known;
        uint64_t later;
    } options = {.known.size = sizeof options};
    struct unspool *session;
    assert_int_equal(unspool_create(&options.known, &session), UNSPOOL_OK);
    assert_string_equal(unspool_error(session), "");
    unspool_destroy(session);

    options.later = UINT64_C(1) << 63;
    assert_int_equal(unspool_create(&options.known, &session), UNSPOOL_BAD_ARGUMENT);
    assert_null(session);
    assert_non_null(strstr(unspool_error(session), "options"));
    assert_int_equal(unspool_create(&(struct unspool_options){0}, &session), UNSPOOL_BAD_ARGUMENT);
    assert_int_equal(
        unspool_create(&(struct unspool_options){.size = sizeof options.known, .flags = 2}, &session),
        UNSPOOL_BAD_ARGUMENT);
}

TEST(a_structure_without_its_size_is_refused)
{
    struct unspool *session;
    struct unspool_process *process = create_process(&session);
    const struct unspool_stack *stack;
    assert_int_equal(unspool_process_map(process, &(struct unspool_mapping){.end = 1}), UNSPOOL_BAD_ARGUMENT);
    assert_non_null(strstr(unspool_error(session), "unspool_mapping has a size of 0"));
    assert_int_equal(unspool_unwind(process, &(struct unspool_snapshot){.size = 8}, &stack),
                     UNSPOOL_BAD_ARGUMENT);
    assert_null(stack);
    unspool_destroy(session);
}

TEST(a_frame_of_another_session_is_refused)
{
    struct unspool *session, *other;
    struct unspool_process *process = create_process(&session);
    create_process(&other);
    const struct unspool_mapping mapping = {.size = sizeof mapping, .path = "/none", .end = 16};
    struct unspool_frame frame;
    const struct unspool_symbol *symbol = NULL;
    assert_int_equal(unspool_process_map(process, &mapping), UNSPOOL_OK);
    assert_int_equal(unspool_locate(process, 1, 0, &frame), UNSPOOL_OK);
    unspool_process_destroy(process);
    assert_int_equal(unspool_name(other, &frame, 1, &symbol), UNSPOOL_BAD_ARGUMENT);
    assert_non_null(symbol);
    assert_int_equal(unspool_name(session, &frame, 1, &symbol), UNSPOOL_OK);
    assert_null(symbol->function);
    unspool_destroy(session);
    unspool_destroy(other);
}

static int create_another_session(void *context, uint64_t address, void *bytes, size_t size)
{
    (void)address, (void)bytes, (void)size;
    unspool_destroy(*(struct unspool **)context);
    create_process(context);
    return -1;
}

TEST(a_session_that_a_callback_makes_is_on_its_own)
{
    struct unspool *session, *inner = NULL;
    const struct unspool_snapshot snapshot = {.size = sizeof snapshot,
                                              .registers = sp_and_pc,
                                              .register_mask = 3 << 7,
                                              .read_memory = create_another_session,
                                              .context = &inner,
                                              .flags = UNSPOOL_FAULTED};
    const struct unspool_stack *stack;
    assert_int_equal(unspool_unwind(create_process(&session), &snapshot, &stack), UNSPOOL_OK);
    assert_int_equal(stack->end, UNSPOOL_END_BAD_MEMORY);
    unspool_destroy(session);
    assert_non_null(inner);
    assert_string_equal(unspool_error(inner), "");
    unspool_destroy(inner);
}

TEST(null_handles_and_unknown_ends_are_harmless)
{
    unspool_destroy(NULL);
    unspool_process_destroy(NULL);
    unspool_recording_close(NULL);
    assert_string_equal(unspool_end_text(0), "unknown");
    assert_string_equal(unspool_end_text(UNSPOOL_END_STACK_SWITCH + 1), "unknown");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_of_a_later_release_pass_unless_they_ask_for_more),
        cmocka_unit_test(a_structure_without_its_size_is_refused),
        cmocka_unit_test(a_frame_of_another_session_is_refused),
        cmocka_unit_test(a_session_that_a_callback_makes_is_on_its_own),
        cmocka_unit_test(null_handles_and_unknown_ends_are_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
