/* The branches of a row's call graph, one step at a time.
 *
 * No tree is built. A walker stands in each stack; at each step the walkers are sorted by the frame that they
 * reach, and only the groups that are wanted are followed. */
#pragma once

#include "output/report/pen.h"
#include "output/report/rows.h"

struct walker {
    const struct call_path *path;
    uint32_t text; /* of the frame that it stands on */
    uint32_t position;
    bool began_at_sample;
};

struct branch {
    struct walker *walkers;
    size_t count;
    uint32_t frame;               /* the label of one of its frames */
    struct figures figures;       /* self is of the frame on the way down, and of the row on the way up */
    uint64_t samples;             /* that make up children */
    bool is_inlined, is_inferred; /* in every stack */
    bool is_recursive;            /* it calls itself in some stack */
    bool goes_on;
};

/* Heaviest first, without those below the limit. A zeroed list is empty. */
struct branches {
    ARRAY(struct branch) list;
    uint64_t whole; /* what their shares are of */
};

/* Those directly under a row whose occurrences have been found. Returns the walkers, for the caller to free
 * when it has done with all branches. */
struct walker *branches_of_row(const struct rows *rows, const struct report_row *row,
                               struct branches *branches);
/* Moves the stem's walkers on, and so works once for each stem. */
void branches_of_branch(const struct rows *rows, const struct branch *stem, struct branches *branches);

const char *branch_name(const struct rows *rows, const struct branch *branch);
/* Its share of `whole`, or what the options ask for instead. */
void branch_write_value(const struct rows *rows, const struct branch *branch, uint64_t whole, size_t width,
                        struct pen *pen);
/* With notes such as " (inlined)". */
void branch_write_name(const struct rows *rows, const struct branch *branch, struct pen *pen);

struct fork_drawing {
    const char *fork, *stem; /* before a branch, and before what is under it */
};

struct fork_drawing fork_drawing(const struct report_style *style, bool is_last);
