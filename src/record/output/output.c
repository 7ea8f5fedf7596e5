#include "record/output/output.h"

#include "base/clock.h"
#include "record/output/series.h"
#include "record/output/window.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* In nanoseconds. */
enum {
    FLUSH_GAP = 400000000,
    PROBATION = 1000000000,           /* before an earlier recording is pushed aside */
    CATCH_UP_TIME = 400000000,        /* at most, for the samples that were on their way at SIGUSR2 */
    BOARD_CATCH_UP_TIME = 1500000000, /* a board holds them back for longer, and its rounds come in bursts */
};

enum {
    CATCH_UP_ROUNDS = 2,
    MAX_BACKLOG = 1 << 20,
    NOT_A_FEATURE = FEATURE_BITS,
};

/* An event with its ids, or a feature. Every file starts with all of them. */
struct header_part {
    uint32_t feature;
    struct buffer bytes, ids;
};

struct record_output {
    const struct record_options *options;
    ARRAY(struct header_part) header;
    struct output_file file; /* with --overwrite it stays empty until the end, unless it is a stream */
    char *path;              /* of that file, without links; null for a stream */
    struct series series;
    struct sideband *sideband; /* null if all goes into one file from its start */
    struct window *window;     /* with --overwrite, once the prologue is over */

    int switch_signals;
    uint64_t start_time, next_flush, next_switch;
    uint64_t request_time; /* of a SIGUSR2 that has not been answered, or zero */
    unsigned rounds_since_request;

    struct written_file written;
    written_listener *listener;
    void *listener_context;
};

static uint64_t now(void)
{
    return clock_nanoseconds(CLOCK_MONOTONIC);
}

static bool settle_names(struct record_output *output, struct error *error)
{
    const struct record_options *options = output->options;
    const struct sink *sink = &output->file.sink;
    if (!sink_is_seekable(sink))
        return !names_files_by_time(&options->files) ||
               fail(error, "%s is a stream, and --%s needs a file", sink->name,
                    is_switching(&options->files) ? "switch-output" : "timestamp-filename");
    output->path = copy_string(sink->final_path);
    struct stat link;
    const bool is_link = lstat(options->output, &link) == 0 && S_ISLNK(link.st_mode);
    output->series =
        (struct series){is_link ? output->path : options->output, .max_files = options->files.max_count};
    return true;
}

struct record_output *record_output_create(const struct record_options *options, struct error *error)
{
    struct record_output *output = allocate(1, sizeof *output);
    output->options = options;
    output->switch_signals = -1;
    if (output_file_init(&output->file, options->output, options, error) && settle_names(output, error) &&
        (output->switch_signals = signals_open_switch(error)) >= 0)
        return output;
    record_output_destroy(output);
    return NULL;
}

void record_output_destroy(struct record_output *output)
{
    if (!output)
        return;
    array_for_each (part, &output->header) {
        buffer_deinit(&part->bytes);
        buffer_deinit(&part->ids);
    }
    array_deinit(&output->header);
    output_file_deinit(&output->file);
    series_deinit(&output->series);
    window_destroy(output->window);
    sideband_destroy(output->sideband);
    if (output->switch_signals >= 0)
        close(output->switch_signals);
    free(output->path);
    free(output->written.name);
    free(output);
}

void record_output_listen(struct record_output *output, written_listener *listener, void *context)
{
    output->listener = listener;
    output->listener_context = context;
}

static void write_header_part(struct output_file *file, const struct header_part *part)
{
    if (part->feature == NOT_A_FEATURE)
        writer_add_event(file->writer, buffer_span(&part->bytes), buffer_span(&part->ids));
    else
        writer_add_feature(file->writer, part->feature, buffer_span(&part->bytes));
}

static void add_header_part(struct record_output *output, uint32_t feature, struct span bytes,
                            struct span ids)
{
    struct header_part part = {.feature = feature};
    buffer_append(&part.bytes, bytes.data, bytes.size);
    buffer_append(&part.ids, ids.data, ids.size);
    array_push(&output->header, part);
    write_header_part(&output->file, &part);
}

void record_output_add_event(struct record_output *output, struct span attr, struct span ids)
{
    const struct record_options *options = output->options;
    struct cursor sample_type = cursor_over(span_from(attr, ATTR_SAMPLE_TYPE), false);
    if (!output->sideband && (options->files.window_size || is_switching(&options->files)))
        output->sideband = sideband_create(cursor_u64(&sample_type), !options->ssh_host);
    add_header_part(output, NOT_A_FEATURE, attr, ids);
}

void record_output_add_feature(struct record_output *output, uint32_t id, struct span payload)
{
    if (id < FEATURE_BITS)
        add_header_part(output, id, payload, (struct span){0});
}

void record_output_add_pieces(struct record_output *output, const struct span *pieces, size_t count)
{
    if (output->sideband) {
        struct cursor header = cursor_over(pieces[0], false);
        output->rounds_since_request += cursor_u32(&header) == RECORD_FINISHED_ROUND;
        sideband_note(output->sideband, pieces, count);
    }
    if (output->window) {
        window_add(output->window, pieces, count);
    } else if (!output->options->files.window_size) {
        writer_add_pieces(output->file.writer, pieces, count);
        output->file.samples += is_sample(pieces[0]) && !writer_is_full(output->file.writer);
    }
}

bool record_output_begin(struct record_output *output, struct error *error)
{
    const struct record_options *options = output->options;
    writer_flush(output->file.writer);
    if (writer_is_full(output->file.writer))
        return fail(error, "--max-size leaves no room for samples after the description of the machine");
    if (options->files.window_size)
        output->window =
            window_create(options->files.window_size, options->compression_level, output->sideband);
    output->start_time = now();
    output->next_flush = output->start_time + FLUSH_GAP;
    output->next_switch = output->start_time + options->files.switch_time;
    return output_file_send(&output->file) || sink_fail(&output->file.sink, error);
}

/* The time of day may have been set since the start, or the machine suspended. */
static void read_clocks_anew(struct buffer *clock_data)
{
    struct cursor cursor = cursor_over(buffer_span(clock_data), false);
    cursor_u32(&cursor); /* the version */
    const clockid_t clock = (clockid_t)cursor_u32(&cursor);
    clock_data->size = cursor.position;
    buffer_append_u64(clock_data, clock_nanoseconds(CLOCK_REALTIME));
    buffer_append_u64(clock_data, clock_nanoseconds(clock));
}

/* One after the first. */
static bool open_file(struct record_output *output, struct output_file *file, const char *path,
                      struct error *error)
{
    if (!output_file_init(file, path, output->options, error))
        return false;
    array_for_each (part, &output->header) {
        if (part->feature == FEATURE_CLOCK_DATA && !output->options->ssh_host)
            read_clocks_anew(&part->bytes);
        write_header_part(file, part);
    }
    return true;
}

/* Takes over `name`. */
static bool commit_file(struct record_output *output, struct output_file *file, char *name,
                        struct stop_request *stop, struct error *error)
{
    const bool is_whole = output_file_complete(file, stop, error);
    free(output->written.name);
    output->written =
        (struct written_file){NULL, file->samples, file->sink.written, writer_is_full(file->writer)};
    output->written.name = name;
    return is_whole && sink_commit(&file->sink, error);
}

static void announce(const struct record_output *output, const struct error *failure)
{
    if (output->listener)
        output->listener(output->listener_context, &output->written, failure);
}

/* As in perf, a file has the plain name while it grows, and the time at which it ended once it is whole. */
static bool commit_under_time(struct record_output *output, struct error *error)
{
    char *path = series_next_path(&output->series);
    if (!commit_file(output, &output->file, path, NULL, error))
        return false;
    if (rename(output->path, path) != 0)
        return fail_errno(error, "cannot rename %s to %s", output->path, path);
    series_add(&output->series, path);
    return true;
}

static bool switch_file(struct record_output *output, struct error *error)
{
    if (!commit_under_time(output, error))
        return false;
    announce(output, NULL);
    output_file_deinit(&output->file);
    if (!open_file(output, &output->file, output->path, error))
        return false;
    const uint32_t epoch = sideband_next_epoch(output->sideband);
    sideband_give_up_before(output->sideband, epoch);
    sideband_write(output->sideband, epoch, output->file.writer);
    writer_flush(output->file.writer);
    return true;
}

/* Into a file of its own, or on to a stream. */
static bool dump_window(struct record_output *output, struct error *error)
{
    if (!output->path) {
        window_write(output->window, &output->file);
        window_clear(output->window);
        return true;
    }
    struct output_file file;
    char *path = series_next_path(&output->series);
    bool is_whole = open_file(output, &file, path, error);
    if (is_whole) {
        window_write(output->window, &file);
        is_whole = commit_file(output, &file, copy_string(path), NULL, error);
    }
    if (is_whole)
        series_add(&output->series, path);
    if (is_whole && is_switching(&output->options->files))
        window_clear(output->window); /* the files of a series have no sample in common */
    output_file_deinit(&file);
    free(path);
    return is_whole;
}

/* A window that could not be written is still there, so the recording goes on. */
static void dump_and_announce(struct record_output *output)
{
    struct error error;
    const bool is_whole = dump_window(output, &error);
    if (output->path)
        announce(output, is_whole ? NULL : &error);
}

static void note_request(struct record_output *output)
{
    const struct file_options *files = &output->options->files;
    if (signals_take(output->switch_signals) && !output->request_time &&
        (files->switches_on_signal || files->window_size)) {
        output->request_time = now();
        output->rounds_since_request = 0;
    }
}

static bool has_caught_up(const struct record_output *output, uint64_t waited)
{
    if (output->options->ssh_host)
        return waited >= BOARD_CATCH_UP_TIME;
    return output->rounds_since_request >= CATCH_UP_ROUNDS || waited >= CATCH_UP_TIME;
}

static bool take_due_switch(struct record_output *output)
{
    const struct file_options *files = &output->options->files;
    note_request(output);
    const uint64_t time = now();
    const bool is_requested = output->request_time && has_caught_up(output, time - output->request_time);
    const bool is_time = files->switch_time && time >= output->next_switch;
    /* The description of the machine may fill the size alone, and must not make file after file. */
    const bool is_large =
        files->switch_size && output->file.sink.written >= files->switch_size && output->file.samples;
    if (output->file.sink.buffer.size || writer_is_full(output->file.writer))
        return false;
    if (is_requested)
        output->request_time = 0;
    if (is_time)
        output->next_switch = time + files->switch_time - (time - output->next_switch) % files->switch_time;
    return is_requested || is_time || is_large;
}

struct pollfd record_output_watch(const struct record_output *output)
{
    /* Even with nothing to write, to learn that the reader has gone. */
    const struct sink *sink = &output->file.sink;
    return (struct pollfd){.fd = sink->descriptor,
                           .events = output->file.may_stall && sink->buffer.size ? POLLOUT : 0};
}

bool record_output_is_on_probation(const struct record_output *output)
{
    return now() < output->start_time + PROBATION && output_file_would_displace(&output->file);
}

bool record_output_pump(struct record_output *output, struct error *error)
{
    struct output_file *file = &output->file;
    if (now() >= output->next_flush) {
        writer_flush(file->writer);
        output->next_flush = now() + FLUSH_GAP;
    }
    struct pollfd reader = {.fd = file->sink.descriptor};
    if (poll(&reader, 1, 0) > 0)
        file->sink.write_errno = EPIPE;
    if (!output_file_send(file))
        return sink_fail(&file->sink, error);
    if (take_due_switch(output)) {
        if (output->window)
            dump_and_announce(output);
        else if (!switch_file(output, error))
            return false;
    }
    /* Early, so that a killed recorder leaves its samples. */
    const bool needs_name = output->path && !output->window && !file->sink.is_published;
    return !needs_name || record_output_is_on_probation(output) || sink_publish(&file->sink, error);
}

bool record_output_is_stream(const struct record_output *output)
{
    return !output->path;
}

bool record_output_is_full(const struct record_output *output)
{
    return output->file.writer && writer_is_full(output->file.writer);
}

bool record_output_lags(const struct record_output *output)
{
    return output->file.may_stall && !output->window && output->file.sink.buffer.size > MAX_BACKLOG / 4;
}

bool record_output_is_congested(const struct record_output *output)
{
    return record_output_lags(output) && output->file.sink.buffer.size > MAX_BACKLOG;
}

bool record_output_finish(struct record_output *output, struct stop_request *stop, struct error *error)
{
    if (names_files_by_time(&output->options->files))
        return output->window ? dump_window(output, error) : commit_under_time(output, error);
    if (output->window) {
        note_request(output);
        if (output->request_time && output->path)
            dump_and_announce(output);
        if (output->path) { /* for a header with the present time of day */
            output_file_deinit(&output->file);
            if (!open_file(output, &output->file, output->options->output, error))
                return false;
        }
        window_write(output->window, &output->file);
    }
    return commit_file(output, &output->file, copy_string(output->file.sink.name), stop, error);
}

const struct written_file *record_output_written(const struct record_output *output)
{
    return &output->written;
}
