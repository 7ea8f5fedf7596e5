/* Rewrites events and their samples to hold finished chains, in the recording's own byte order. */
#pragma once

#include "perfdata/records.h"
#include "process/finished/chain.h"

/* Makes the `size` bytes of a recorded perf_event_attr those of such an event, if it has stacks at all. */
void finished_attr_rewrite(uint8_t *attr, size_t size, bool swap);

/* A zeroed one is ready. Each result replaces the last in `record`. */
struct chain_writer {
    struct buffer record;
    struct source_codes codes;
    uint64_t cut_stacks; /* those with more frames than a record holds */
};

/* The record that names chain_marks[index], in the way that the kernel announces generated code. `first` is
 * the recording's first event. */
void chain_writer_name_mark(struct chain_writer *writer, size_t index, const struct event *first, bool swap);

/* `source` is the record from which `sample` and `layout` were decoded. False if its other fields leave no
 * room for a chain. */
bool chain_writer_finish_sample(struct chain_writer *writer, struct span source, const struct sample *sample,
                                const struct sample_layout *layout, const struct unwound *unwound,
                                const struct kept_snapshot *kept);
