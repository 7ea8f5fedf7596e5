/* The functions of a tally that have code of their own: each with its clones and cold parts, and with all
 * that was inlined into it. */
#pragma once

#include "profile/tally.h"

struct sampled_function {
    const struct named_frame *frame; /* one of its own */
    const char *name;                /* without a clone's suffix; untrusted */
    const char *parameters;          /* "" unless it is C++ */
    uint32_t number;
    uint64_t self, total, samples; /* the last are those of `self` */
    const struct row *last_row;
};

struct sampled_functions {
    const struct tally *tally;
    ARRAY(struct sampled_function) by_number;
    ARRAY(const struct sampled_function *) hottest; /* by self weight, and then by total */
    ARRAY(uint32_t) of_frame;                       /* the number plus one */
    struct interner keys, strings;
    struct table languages; /* for language_remembered() */
};

/* The tally is borrowed. Its names should have definitions, or namesakes are one function. */
void sampled_functions_init(struct sampled_functions *functions, const struct tally *tally);
void sampled_functions_deinit(struct sampled_functions *functions);

/* Null for a marker such as [gap]. */
const struct sampled_function *function_of_place(const struct sampled_functions *functions,
                                                 const struct named_place *place);
/* For an inlined frame, the function that has the hottest copy of it. Null if there is none. */
const struct sampled_function *function_of_frame(const struct sampled_functions *functions,
                                                 const struct named_frame *frame);

struct function_matches {
    ARRAY(const struct sampled_function *) list; /* hottest first */
    bool is_inlined; /* none has the name; the one in the list has the hottest inlined copy */
};

/* By a name as any output prints it, or the linker's, or else by the end of a qualified one. `binary` is the
 * start of a file's name. A null one, and a null `name`, match all. */
void find_functions(const struct sampled_functions *functions, const char *name, const char *binary,
                    struct function_matches *matches);
