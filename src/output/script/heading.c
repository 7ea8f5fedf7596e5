#include "output/script/heading.h"

#include "output/frame_text.h"

#include <time.h>

enum {
    COMM_WIDTH = 16,
    ID_WIDTH = 7,
    SECOND = 1000000000,
};

void heading_deinit(struct heading *heading)
{
    buffer_deinit(&heading->comm_text);
}

static void append_padding(struct buffer *out, size_t length, size_t width)
{
    if (length < width)
        buffer_fill(out, ' ', width - length);
}

static void append_id(struct buffer *out, int32_t id, size_t width, char pad)
{
    if (LIKELY(id >= 0))
        buffer_append_number(out, (uint64_t)id, 10, width, pad);
    else
        buffer_printf(out, pad == '0' ? "%0*d" : "%*d", (int)width, id);
}

static void append_padded_comm(struct heading *heading, const char *comm, size_t width, struct buffer *out)
{
    if (comm != heading->comm) {
        heading->comm = comm;
        heading->comm_text.size = 0;
        append_comm(&heading->comm_text, comm);
        buffer_append_char(&heading->comm_text, ' ');
    }
    append_padding(out, heading->comm_text.size - 1, width);
    buffer_append(out, heading->comm_text.data, heading->comm_text.size);
}

static void append_ids(struct buffer *out, unsigned fields, const struct sample *sample)
{
    append_id(out, fields & FIELD_PID ? sample->pid : sample->tid, ID_WIDTH, ' ');
    if (fields & FIELD_PID && fields & FIELD_TID) {
        buffer_append_char(out, '/');
        const size_t start = out->size;
        append_id(out, sample->tid, 0, ' ');
        append_padding(out, out->size - start, ID_WIDTH);
    }
    buffer_append_char(out, ' ');
}

static void append_mode(struct buffer *out, uint16_t misc)
{
    static const char letters[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {' ', 'K', 'U', 'H', 'G', 'g', ' ', ' '};
    buffer_append_char(out, letters[misc & PERF_RECORD_MISC_CPUMODE_MASK]);
    buffer_fill(out, ' ', 5);
}

static void append_fraction(struct buffer *out, uint64_t time, bool nanoseconds)
{
    buffer_append_char(out, '.');
    buffer_append_number(out, nanoseconds ? time % SECOND : time % SECOND / 1000, 10, nanoseconds ? 9 : 6,
                         '0');
}

static void append_time_of_day(const struct heading *heading, uint64_t time, struct buffer *out)
{
    const uint64_t date = time + heading->recording->date_offset;
    char text[64];
    struct tm parts;
    if (!heading->recording->has_date || !localtime_r(&(time_t){(time_t)(date / SECOND)}, &parts))
        return;
    buffer_append(out, text, strftime(text, sizeof text, "%F %T", &parts));
    append_fraction(out, date, heading->options->nanoseconds);
    buffer_append_char(out, ' ');
}

/* A sample may come late, and so be older than the origin. */
static uint64_t time_to_print(struct heading *heading, uint64_t time)
{
    if (heading->options->time_base == TIME_AS_RECORDED || !time)
        return time;
    const uint64_t elapsed = heading->has_origin && time > heading->origin ? time - heading->origin : 0;
    if (!heading->has_origin || heading->options->time_base == TIME_SINCE_PREVIOUS)
        heading->origin = time;
    heading->has_origin = true;
    return elapsed;
}

static void append_time(struct buffer *out, uint64_t time, bool nanoseconds)
{
    buffer_append_number(out, time / SECOND, 10, 5, ' ');
    append_fraction(out, time, nanoseconds);
    buffer_append(out, ": ", 2);
}

static void append_event(struct heading *heading, const struct event *event, struct buffer *out)
{
    const struct recording *recording = heading->recording;
    for (; heading->events_seen < recording->events.count; heading->events_seen++)
        heading->event_width =
            MAX(heading->event_width, strlen(recording->events.items[heading->events_seen]->name));
    append_padding(out, strlen(event->name), heading->event_width);
    buffer_append_printable(out, event->name);
    buffer_append(out, ": ", 2);
}

void heading_append(struct heading *heading, unsigned fields, const char *comm, const struct sample *sample,
                    struct buffer *out)
{
    if (fields & FIELD_COMM)
        append_padded_comm(
            heading, comm,
            fields & FIELD_IP && script_shows_chain(heading->options, sample->event) ? 0 : COMM_WIDTH, out);
    if (fields & (FIELD_PID | FIELD_TID))
        append_ids(out, fields, sample);
    if (fields & FIELD_CPU) {
        buffer_append_char(out, '[');
        append_id(out, sample->cpu, 3, '0');
        buffer_append(out, "] ", 2);
    }
    if (fields & FIELD_MISC)
        append_mode(out, sample->misc);
    if (fields & FIELD_TOD)
        append_time_of_day(heading, sample->time, out);
    if (fields & FIELD_TIME)
        append_time(out, time_to_print(heading, sample->time), heading->options->nanoseconds);
    if (fields & FIELD_PERIOD) {
        buffer_append_number(out, sample->period, 10, 10, ' ');
        buffer_append_char(out, ' ');
    }
    if (fields & FIELD_EVENT)
        append_event(heading, sample->event, out);
}
