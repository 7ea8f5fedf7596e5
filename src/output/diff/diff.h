/* The changes between two sides, as a table or as JSON. */
#pragma once

#include "base/sink.h"
#include "compare/changes.h"
#include "output/report/options.h"

struct diff_options {
    double limit;            /* rows that changed by less of the whole are left out, unless significant */
    const struct gate *gate; /* or null */
    bool full_names;
    struct report_style style;
};

void diff_write_text(const struct changes *changes, const struct diff_options *options, struct sink *sink);
void diff_write_json(const struct changes *changes, const struct diff_options *options, struct sink *sink);
