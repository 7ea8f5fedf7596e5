#include "resolve/finished_chain.h"

#include "perfdata/format.h"
#include "perfdata/writer.h"
#include "process/code_place.h"
#include "process/remapped_text.h"

/* No kernel has code this low. These values are in users' files: never change them. */
enum mark_address {
    MARK_GAP = 0x100,
    MARK_TRUNCATED = 0x200,
    MARK_INCOMPLETE = 0x300, /* plus the index of the reason in `incomplete_ends` */
    MARK_SIZE = 0x100,
};

static const enum stack_end incomplete_ends[] = {
    END_NO_RULE,      END_BINARY_MISSING, END_BUILD_ID_MISMATCH, END_BAD_MEMORY,   END_BROKEN_CHAIN,
    END_FRAME_LAYOUT, END_DEPTH_LIMIT,    END_KERNEL_LIMIT,      END_NOT_RECORDED, END_STACK_SWITCH,
    END_LBR,          END_UNTOUCHED_PAGE,
};

const struct chain_mark chain_marks[CHAIN_MARK_COUNT] = {
    {MARK_GAP, MARK_SIZE, "[gap]"},
    {MARK_TRUNCATED, MARK_SIZE, "[truncated]"},
    {MARK_INCOMPLETE, MARK_SIZE, "[incomplete]"},
};

enum {
    /* A context and an address for one more frame; then, for the end, two contexts and an address. */
    ENTRIES_IN_RESERVE = 5,
};

static void append_entry(struct buffer *entries, uint64_t *context, uint64_t wanted_context, uint64_t address)
{
    if (*context != wanted_context)
        buffer_append_u64(entries, *context = wanted_context);
    buffer_append_u64(entries, address);
}

static uint64_t mark_of_end(enum stack_end end)
{
    for (size_t i = 0; i < COUNT_OF(incomplete_ends); i++)
        if (incomplete_ends[i] == end)
            return MARK_INCOMPLETE + i;
    return end == END_TRUNCATED ? MARK_TRUNCATED : MARK_INCOMPLETE;
}

void finished_chain_encode(const struct unwound *unwound, size_t room, struct buffer *entries)
{
    entries->size = 0;
    uint64_t context = 0;
    bool has_user_part = false;
    size_t count = 0;
    for (; count < unwound->count && entries->size / sizeof context + ENTRIES_IN_RESERVE <= room; count++) {
        const struct frame *frame = &unwound->frames[count];
        if (frame->kind == FRAME_GAP) {
            append_entry(entries, &context, (uint64_t)PERF_CONTEXT_KERNEL, MARK_GAP);
        } else if (frame->in_kernel) {
            append_entry(entries, &context, (uint64_t)PERF_CONTEXT_KERNEL, frame->address);
        } else {
            append_entry(entries, &context, (uint64_t)PERF_CONTEXT_USER,
                         frame_blamed_offset(frame->address, frame->kind));
            has_user_part = true;
        }
    }
    const enum stack_end end = count < unwound->count ? END_DEPTH_LIMIT : unwound->end;
    if (!has_user_part)
        buffer_append_u64(entries, context = (uint64_t)PERF_CONTEXT_USER);
    if (end != END_ROOT)
        append_entry(entries, &context, (uint64_t)PERF_CONTEXT_KERNEL, mark_of_end(end));
}

static struct frame user_frame(const struct unwind_request *request, uint64_t blamed, enum frame_kind kind)
{
    const struct mapping *mapping = address_space_find(request->user_space, blamed);
    struct frame frame = {.offset = blamed,
                          .address = blamed,
                          .kind = (uint8_t)kind,
                          .via = kind == FRAME_INTERRUPTED ? SOURCE_SAMPLE : SOURCE_KERNEL_CHAIN};
    if (mapping && mapping->is_executable) {
        const struct code_place place =
            place_in_mapping(request->user_space, mapping, blamed, request->sample->time);
        frame.module = place.module;
        frame.offset = place.offset;
    }
    frame.offset += kind == FRAME_CALLING;
    frame.address += kind == FRAME_CALLING;
    return frame;
}

static void read_end_mark(uint64_t mark, struct unwound *result)
{
    if (mark - MARK_INCOMPLETE < COUNT_OF(incomplete_ends))
        result->end = incomplete_ends[mark - MARK_INCOMPLETE];
    else
        result->end = mark == MARK_TRUNCATED ? END_TRUNCATED : END_NO_RULE;
}

/* `chain` lies just past the first user context. */
static void read_user_part(const struct unwind_request *request, struct cursor chain,
                           struct frame_list *storage, struct unwound *result)
{
    enum frame_kind kind = FRAME_INTERRUPTED;
    for (uint64_t context = (uint64_t)PERF_CONTEXT_USER; cursor_left(&chain);) {
        const uint64_t entry = cursor_u64(&chain);
        const bool is_user = context == (uint64_t)PERF_CONTEXT_USER;
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            context = entry;
        } else if (!is_user && entry != MARK_GAP) {
            read_end_mark(entry, result);
        } else if (storage->frames.count >= request->max_stack) {
            result->end = END_DEPTH_LIMIT;
            return;
        } else {
            array_push(&storage->frames,
                       is_user ? user_frame(request, entry, kind) : (struct frame){.kind = FRAME_GAP});
            result->has_gap |= !is_user;
            kind = FRAME_CALLING;
        }
    }
}

static bool skip_to_user_part(struct cursor *chain)
{
    while (cursor_left(chain))
        if (cursor_u64(chain) == (uint64_t)PERF_CONTEXT_USER)
            return true;
    return false;
}

void unwind_or_read_finished(struct sample_unwinder *unwinder, const struct unwind_request *request,
                             struct frame_list *storage, struct unwound *result)
{
    const struct sample *sample = request->sample;
    struct cursor chain = cursor_over(sample->chain, sample->swap);
    if (!sample->event->excludes_user_chain || sample->user_stack_room || !skip_to_user_part(&chain)) {
        unwind_sample(unwinder, request, result);
        return;
    }
    struct unwound kernel_part = {0};
    if (chain.position > sizeof(uint64_t)) {
        struct sample in_kernel = *sample;
        struct unwind_request kernel_request = *request;
        in_kernel.chain.size = chain.position - sizeof(uint64_t);
        kernel_request.sample = &in_kernel;
        unwind_sample(unwinder, &kernel_request, &kernel_part);
    }
    storage->frames.count = 0;
    for (size_t i = 0; i < kernel_part.count && kernel_part.frames[i].in_kernel; i++)
        array_push(&storage->frames, kernel_part.frames[i]);
    /* Simpleperf also puts chains in place of snapshots. It leaves the event as it was, and marks no end. */
    *result =
        (struct unwound){.end = sample->event->sample_type & PERF_SAMPLE_STACK_USER ? END_NO_RULE : END_ROOT};
    read_user_part(request, chain, storage, result);
    if (result->end == END_BAD_MEMORY && storage->frames.count)
        doubt_remapped_text(request->user_space, &storage->frames.items[storage->frames.count - 1]);
    result->frames = storage->frames.items;
    result->count = storage->frames.count;
}
