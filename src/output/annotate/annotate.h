/* A function's listing, as text or as JSON. */
#pragma once

#include "annotate/listing.h"
#include "output/json.h"
#include "output/report/report.h"

enum {
    LISTING_TAB_WIDTH = 8,
};

struct listing_style {
    struct report_style style;
    bool is_whole; /* long stretches without samples are not left out */
    bool shows_samples;
    bool full_names; /* with template arguments, and files with their folders */
    bool with_source, with_instructions;
};

/* A line of the text that has samples. */
struct listing_mark {
    size_t line; /* as the pen counts them */
    uint64_t self, total;
};

struct listing_marks {
    ARRAY(struct listing_mark) list;
};

/* Adds to `marks` unless that is null. */
void listing_write_text(const struct listing *listing, const struct tally *tally,
                        const struct listing_style *style, const struct pen *pen,
                        struct listing_marks *marks);
/* One object. */
void listing_write_json(const struct listing *listing, struct json *json);
