/* The source of the hottest functions, and of what was inlined into them, for a page to carry. */
#pragma once

#include "annotate/listing.h"
#include "output/json.h"
#include "output/texts.h"

/* Lines that follow each other in one file. Texts are numbers of `texts`. */
struct excerpt {
    uint32_t file, doubt; /* texts */
    uint32_t first_line;
    ARRAY(uint32_t) lines; /* texts */
};

/* A zeroed one is empty. */
struct excerpts {
    struct texts texts;
    struct interner starts; /* file and first line */
    ARRAY(struct excerpt) list;
};

/* Takes the `wanted` hottest of those functions whose source is found, and never a file that does not match
 * the binary. The tally is of a recording that is still open. */
void excerpts_collect(struct excerpts *excerpts, const struct tally *tally, struct annotate_options options,
                      size_t wanted, struct warnings *warnings);
void excerpts_deinit(struct excerpts *excerpts);

/* The elements of an array. */
void excerpts_write(const struct excerpts *excerpts, struct json *json);
