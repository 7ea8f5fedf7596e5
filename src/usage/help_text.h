/* The parts of --help. Each is appended to `out`, in lines of 80 columns. */
#pragma once

#include "base/buffer.h"
#include "usage/option_table.h"

void help_append_usage(struct buffer *out, const char *program, const char *usage, const char *description);
void help_append_options(struct buffer *out, struct option_table table);
void help_append_examples(struct buffer *out, const char *examples);

/* Fills lines from `indent` on. The current line began at `line_start`. */
void help_append_wrapped(struct buffer *out, size_t line_start, size_t indent, const char *text);

/* Takes the next line off `*text`. Empty at its end, and for a blank line. */
struct span help_take_line(const char **text);

/* Writes `text` to standard output, and releases it. A failure is told under the name `program`. */
bool help_print(const char *program, struct buffer *text);
