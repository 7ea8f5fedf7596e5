#include "record/capture/taken_sample.h"

#include "perfdata/records.h"
#include "perfdata/writer.h"

enum {
    WORD = sizeof(uint64_t),
};

bool taken_sample_decode(struct span record, const struct event *event, struct taken_sample *sample)
{
    struct record whole = {.bytes = record};
    record_read_header(&whole, record.data);
    sample->record = record;
    return sample_decode(&whole, event, &sample->fields, &sample->layout);
}

void taken_sample_trim(const struct taken_sample *sample, size_t limit, struct trimmed_sample *trimmed)
{
    struct buffer *head = &trimmed->head, *tail = &trimmed->tail;
    head->size = tail->size = 0;
    const size_t room = (size_t)sample->fields.user_stack_room, end = sample->layout.snapshot_end;
    const size_t valid = MIN(sample->fields.user_stack.size, limit);
    buffer_append(head, sample->record.data, room ? end - room - 2 * WORD : end);
    if (room) {
        /* A snapshot that fills its room means that the stack goes on, so one that did not keeps a gap. */
        const size_t kept = MIN((valid + WORD) / WORD * WORD, MIN(room, limit));
        buffer_append_u64(head, kept);
        buffer_fill(tail, 0, kept - valid);
        buffer_append_u64(tail, valid);
    }
    buffer_append(tail, sample->record.data + end, sample->record.size - end);
    trimmed->size = head->size + valid + tail->size;
    store_unsigned(head->data + offsetof(struct perf_event_header, size), trimmed->size, 2, false);
    trimmed->pieces[0] = buffer_span(head);
    trimmed->pieces[1] = (struct span){sample->fields.user_stack.data, valid};
    trimmed->pieces[2] = buffer_span(tail);
}

void trimmed_sample_deinit(struct trimmed_sample *trimmed)
{
    buffer_deinit(&trimmed->head);
    buffer_deinit(&trimmed->tail);
}
