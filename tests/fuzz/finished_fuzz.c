/* Finished chains, their notes, and the snapshots kept in those. The first byte picks the architecture, and
 * the second is the number of entries in the chain. The notes follow it. */
#include "fuzz/fuzz.h"

#include "base/cursor.h"
#include "process/finished/chain.h"

#include <linux/perf_event.h>

enum {
    MAX_STACK = 64,
    ROOM = 4096,
};

/* What has been read must fit again. */
static void encode_again(struct chain_reader *reader, const struct unwound *unwound)
{
    struct buffer entries = {0}, notes = {0};
    finished_chain_encode(unwound, MAX_STACK, &entries);
    notes_encode(&reader->codes, unwound, &(struct kept_snapshot){0}, 0, ROOM, &notes);
    if (entries.size > MAX_STACK * sizeof(uint64_t) || notes.size > ROOM)
        abort();
    buffer_deinit(&entries);
    buffer_deinit(&notes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_little_endian((struct span){data, size});
    const enum arch arch = (enum arch)(cursor_u8(&input) % ARCH_COUNT);
    const struct event event = {.name = "fuzzed",
                                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
                                .user_register_mask = 0xffff,
                                .excludes_user_chain = true};
    struct sample sample = {.event = &event, .misc = PERF_RECORD_MISC_USER};
    sample.chain = cursor_take(&input, cursor_u8(&input) * sizeof(uint64_t));
    sample.notes = cursor_take(&input, cursor_left(&input));

    struct sample_unwinder *unwinder = sample_unwinder_create();
    struct chain_reader reader = {0};
    struct unwound unwound;
    const struct unwind_request request = {.sample = &sample, .kernel_arch = arch, .max_stack = MAX_STACK};
    unwind_or_read_finished(unwinder, &request, &reader, &unwound);
    if (unwound.count > MAX_STACK)
        abort();
    encode_again(&reader, &unwound);
    array_deinit(&reader.frames);
    sample_unwinder_destroy(unwinder);
    return 0;
}
