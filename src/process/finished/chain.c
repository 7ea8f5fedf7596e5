#include "process/finished/chain.h"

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

static ALWAYS_INLINE void append_entry(struct buffer *entries, uint64_t *context, uint64_t wanted_context,
                                       uint64_t address)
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

bool finished_chain_encode(const struct unwound *unwound, size_t room, struct buffer *entries)
{
    const size_t limit = entries->size + (room - ENTRIES_IN_RESERVE) * sizeof(uint64_t);
    uint64_t context = 0;
    bool has_user_part = false;
    size_t count = 0;
    for (; count < unwound->count && entries->size <= limit; count++) {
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
    return count == unwound->count;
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
                           struct chain_reader *reader, struct unwound *result)
{
    enum frame_kind kind = FRAME_INTERRUPTED;
    for (uint64_t context = (uint64_t)PERF_CONTEXT_USER; cursor_left(&chain);) {
        const uint64_t entry = cursor_u64(&chain);
        const bool is_user = context == (uint64_t)PERF_CONTEXT_USER;
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            context = entry;
        } else if (!is_user && entry != MARK_GAP) {
            read_end_mark(entry, result);
        } else {
            array_push(&reader->frames,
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

/* `chain` lies just past the first user context. */
static void read_kernel_part(struct sample_unwinder *unwinder, const struct unwind_request *request,
                             struct cursor chain, struct chain_reader *reader)
{
    reader->frames.count = 0;
    if (chain.position <= sizeof(uint64_t))
        return;
    struct sample in_kernel = *request->sample;
    struct unwind_request kernel_request = *request;
    in_kernel.chain.size = chain.position - sizeof(uint64_t);
    kernel_request.sample = &in_kernel;
    struct unwound part;
    unwind_sample(unwinder, &kernel_request, &part);
    for (size_t i = 0; i < part.count && part.frames[i].in_kernel; i++)
        array_push(&reader->frames, part.frames[i]);
}

/* This host may know more than the recorder did, or less: it may lack a file, and of a stack that was whole
 * only the part that was walked is kept. */
static bool fell_behind(const struct unwound *own, const struct unwound *recorded)
{
    if (own->end == END_ROOT || own->end == END_DEPTH_LIMIT)
        return false;
    if (own->end == END_TRUNCATED && recorded->end == END_ROOT)
        return true;
    struct module *last = own->count ? own->frames[own->count - 1].module : NULL;
    return own->count < recorded->count && (!last || !module_code(last));
}

static void unwind_kept(struct sample_unwinder *unwinder, const struct unwind_request *request,
                        struct span kernel_chain, const struct kept_snapshot *kept, struct unwound *result)
{
    struct event event = *request->sample->event;
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    struct sample sample = *request->sample;
    sample.event = &event;
    sample.chain = kernel_chain;
    sample.register_abi = kept->abi;
    sample.user_registers = kept->registers;
    sample.user_stack = kept->stack;
    sample.user_stack_room = kept->stack.size + !kept->is_full;
    struct unwind_request again = *request;
    again.sample = &sample;
    struct unwound own;
    unwind_sample(unwinder, &again, &own);
    if (!fell_behind(&own, result))
        *result = own;
}

void unwind_or_read_finished(struct sample_unwinder *unwinder, const struct unwind_request *request,
                             struct chain_reader *reader, struct unwound *result)
{
    const struct sample *sample = request->sample;
    struct cursor chain = cursor_over(sample->chain, sample->swap);
    if (!sample->event->excludes_user_chain || sample->user_stack_room || !skip_to_user_part(&chain)) {
        unwind_sample(unwinder, request, result);
        return;
    }
    read_kernel_part(unwinder, request, chain, reader);
    const size_t kernel_frames = reader->frames.count;
    /* Simpleperf also puts chains in place of snapshots. It leaves the event as it was, and marks no end. */
    *result =
        (struct unwound){.end = sample->event->sample_type & PERF_SAMPLE_STACK_USER ? END_NO_RULE : END_ROOT};
    read_user_part(request, chain, reader, result);
    result->frames = reader->frames.items;
    result->count = reader->frames.count;
    struct kept_snapshot kept = {0};
    if (sample->notes.size && result->count > kernel_frames)
        kept = notes_apply(&reader->codes, sample, reader->frames.items + kernel_frames,
                           result->count - kernel_frames, result);
    if (result->count > request->max_stack) {
        result->count = request->max_stack;
        result->end = END_DEPTH_LIMIT;
        result->has_gap = false;
        for (size_t i = 0; i < result->count; i++)
            result->has_gap |= result->frames[i].kind == FRAME_GAP;
    }
    if (result->end == END_BAD_MEMORY && result->count)
        doubt_remapped_text(request->user_space, &reader->frames.items[result->count - 1]);
    if (kept.abi)
        unwind_kept(unwinder, request, span_slice(sample->chain, 0, chain.position - sizeof(uint64_t)), &kept,
                    result);
}
