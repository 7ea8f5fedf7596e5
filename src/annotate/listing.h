/* One function's instructions and source lines, each with its weight. It is data: nothing here prints.
 *
 *     struct annotator *annotator = annotator_create(tally, &options, warnings, &error);
 *     listing_init(&listing, annotator, annotator_functions(annotator)->hottest.items[0], &error);
 *
 * All strings are untrusted bytes, and last as long as the listing and its annotator. */
#pragma once

#include "annotate/disassembler.h"
#include "annotate/functions.h"
#include "annotate/source_file.h"

struct annotate_options {
    struct source_search search;
    struct disassembler_options disassembler;
    bool keeps_mangled;
    bool without_instructions; /* no objdump is run; the listing has only the sampled addresses, without text
                                */
    bool without_source;       /* no source file is opened */
};

struct listed_callee {
    const char *function;
    uint64_t weight;
};

struct listed_instruction {
    uint64_t address;
    const char *text; /* null if it is not known. The address of a call is then that of its last byte. */
    /* What was sampled here; and that with what ran below it, once for each stack. */
    uint64_t self, total, samples;
    const struct source_frame *frames;   /* innermost first: all but the last were inlined */
    size_t frame_count;                  /* at least one */
    ARRAY(struct listed_callee) callees; /* heaviest first; also the handlers of faults and interrupts */
    uint64_t target;
    bool has_target;  /* it names that address, and that is in the same part */
    bool starts_part; /* it does not follow the one before, as in a cold part or a clone */
};

struct listed_line {
    uint32_t number;
    uint64_t self;  /* of the instructions whose innermost line it is */
    uint64_t total; /* with what was inlined or called here */
};

struct listed_file {
    const char *path;
    struct source_file source;       /* SOURCE_MISSING if none was sought */
    ARRAY(struct listed_line) lines; /* those that have instructions, in order */
};

struct line_range {
    uint32_t first, last;
};

struct listing {
    const struct sampled_function *function;
    ARRAY(struct listed_instruction) instructions; /* part by part, each in order of address */
    ARRAY(struct listed_file) files;               /* the function's own first */
    struct line_range own_lines;                   /* that it spans in that file; zero without a file */
    const char *why_no_text;                       /* if instructions were wanted, and some have none */
    struct arena strings;
};

struct annotator;

/* All is borrowed. Null unless the tally is of a recording that is still open; the error then says so. */
struct annotator *annotator_create(const struct tally *tally, const struct annotate_options *options,
                                   struct warnings *warnings, struct error *error);
void annotator_destroy(struct annotator *annotator);
const struct sampled_functions *annotator_functions(const struct annotator *annotator);

/* Fails only for want of a disassembler. In either case the listing needs listing_deinit(). */
bool listing_init(struct listing *listing, struct annotator *annotator,
                  const struct sampled_function *function, struct error *error);
void listing_deinit(struct listing *listing);

/* The file of a frame of one of the instructions; null for a frame without a line. */
const struct listed_file *listing_file(const struct listing *listing, const struct source_frame *frame);
