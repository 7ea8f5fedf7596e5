/* Records other than samples, as `perf script --show-*-events` prints them. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "base/table.h"
#include "perfdata/records.h"

/* A zeroed one is ready. */
struct record_printer {
    struct interner names;
    struct table comms; /* by tid */
};

void record_printer_deinit(struct record_printer *self);

/* For every record, in time order. Returns the name of the thread that it is about, or else of `tid`. */
const char *record_printer_follow(struct record_printer *self, const struct record *record, int32_t tid);

/* One of enum shown_records, or zero. */
unsigned record_category(const struct record *record);
void record_append(const struct record *record, struct buffer *out);
