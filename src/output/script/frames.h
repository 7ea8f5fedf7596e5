/* The frames of samples as text, for one choice of fields. Each place is described once. */
#pragma once

#include "base/buffer.h"
#include "store/names.h"

struct frames_format {
    unsigned fields;  /* enum script_field */
    bool shows_calls; /* perf prints the kernel's return addresses as they are, and those that it unwinds less
                         one */
    bool full_source_paths;
};

struct frame_printer;

struct frame_printer *frame_printer_create(struct frames_format format, const struct stacks *stacks,
                                           struct names *names);
void frame_printer_destroy(struct frame_printer *self);

/* A line for each frame. */
void frame_printer_append_chain(struct frame_printer *self, const struct resolved_sample *sample,
                                struct buffer *out);
/* Only the sampled function, on the line that has been begun. */
void frame_printer_append_leaf(struct frame_printer *self, const struct resolved_sample *sample,
                               struct buffer *out);
