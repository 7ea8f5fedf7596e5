/* The hottest functions as a table, each with its call graph. */
#pragma once

#include "output/report/pen.h"
#include "output/report/rows.h"

void report_write(const struct tally *tally, const struct report_options *options, struct sink *sink);

/* Its parts, for stacks that come from no tally. Each line of `notes` becomes a comment. */
void report_write_notes(struct pen *pen, const char *notes);
void report_write_table(struct pen *pen, struct rows *rows);

/* What was recorded and how well, each line ending in a newline. */
void report_append_notes(struct buffer *notes, const struct tally *tally, const char *event_chooser);
const char *report_explain_graphs(const struct report_options *options);
