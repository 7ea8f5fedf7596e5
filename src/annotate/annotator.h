/* What the files that make a listing share. */
#pragma once

#include "annotate/listing.h"

struct annotator {
    const struct tally *tally;
    const struct annotate_options *options;
    struct sampled_functions functions;
    struct symbolizer *symbolizer; /* with lines and inlined calls, whatever the tally's names have */
};

/* Gives the listing, which has its instructions, its files and their lines, as yet without weights. `offsets`
 * has that of each instruction in the binary. */
void list_files(struct listing *listing, const struct annotator *annotator, const uint64_t *offsets);
/* Null for a frame without a line. */
struct listed_line *find_listed_line(const struct listing *listing, const struct source_frame *frame);
