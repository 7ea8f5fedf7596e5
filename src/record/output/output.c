#include "record/output/output.h"

#include "base/sink.h"
#include "perfdata/writer.h"
#include "record/system/machine.h"

#include <errno.h>
#include <unistd.h>

enum {
    FLUSH_GAP = 400000000, /* nanoseconds */
    MAX_BACKLOG = 1 << 20,
};

struct record_output {
    struct sink sink;
    struct writer *writer;
    uint64_t next_flush, size;
};

struct record_output *record_output_create(const struct record_options *options, struct error *error)
{
    struct record_output *output = allocate(1, sizeof *output);
    /* Private, as snapshots hold whatever the programs had on their stacks. */
    const bool is_open =
        sink_open_with(&output->sink, options->output, SINK_PRIVATE | SINK_KEEPS_OLD, error) &&
        (!isatty(output->sink.descriptor) ||
         fail(error, "%s is a terminal: send the recording to a pipe or a file (with ssh, leave out -t)",
              output->sink.name));
    if (!is_open) {
        record_output_destroy(output);
        return NULL;
    }
    const struct writer_options format = {.is_pipe = !sink_is_seekable(&output->sink),
                                          .compression_level = options->compression_level,
                                          .early_features = true,
                                          .max_size = options->max_size};
    output->writer = writer_create(&format, &output->sink.buffer);
    return output;
}

void record_output_destroy(struct record_output *output)
{
    if (!output)
        return;
    writer_destroy(output->writer);
    sink_abandon(&output->sink);
    free(output);
}

void record_output_add_event(struct record_output *output, struct span attr, struct span ids)
{
    writer_add_event(output->writer, attr, ids);
}

void record_output_add_feature(struct record_output *output, uint32_t id, struct span payload)
{
    writer_add_feature(output->writer, id, payload);
}

void record_output_add_pieces(struct record_output *output, const struct span *pieces, size_t count)
{
    writer_add_pieces(output->writer, pieces, count);
}

bool record_output_begin(struct record_output *output, struct error *error)
{
    writer_flush(output->writer);
    if (writer_is_full(output->writer))
        return fail(error, "--max-size leaves no room for samples after the description of the machine");
    output->next_flush = machine_nanoseconds(CLOCK_MONOTONIC) + FLUSH_GAP;
    return sink_publish(&output->sink, error); /* now, so that a killed recorder leaves its samples */
}

struct pollfd record_output_watch(const struct record_output *output)
{
    return (struct pollfd){.fd = output->sink.descriptor}; /* idle tasks cause no write that could fail */
}

bool record_output_pump(struct record_output *output, struct error *error)
{
    const uint64_t now = machine_nanoseconds(CLOCK_MONOTONIC);
    if (now >= output->next_flush) {
        writer_flush(output->writer);
        output->next_flush = now + FLUSH_GAP;
    }
    struct pollfd reader = record_output_watch(output);
    if (poll(&reader, 1, 0) > 0)
        output->sink.write_errno = EPIPE;
    return sink_flush(&output->sink) || sink_fail(&output->sink, error);
}

bool record_output_is_full(const struct record_output *output)
{
    return writer_is_full(output->writer);
}

bool record_output_is_congested(const struct record_output *output)
{
    return output->sink.buffer.size > MAX_BACKLOG;
}

bool record_output_finish(struct record_output *output, struct error *error)
{
    const struct span header = writer_finish(output->writer);
    if (header.size)
        sink_patch(&output->sink, 0, header);
    output->size = output->sink.written + output->sink.buffer.size;
    return sink_commit(&output->sink, error);
}

uint64_t record_output_size(const struct record_output *output)
{
    return output->size;
}
