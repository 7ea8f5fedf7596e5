/* What a report is to show, as text or on a screen. */
#pragma once

#include "output/name_list.h"

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

/* What a column can hold: a key, which tells rows apart, or a figure. */
enum field {
    KEY_RECORDING,
    KEY_HOST,
    KEY_CGROUP,
    KEY_COMM,
    KEY_PID,
    KEY_TGID,
    KEY_TID,
    KEY_CPU,
    KEY_TIME,
    KEY_PARENT,
    KEY_DSO,
    KEY_SRCFILE,
    KEY_SRCLINE,
    KEY_SYM,
    KEY_SYMOFF,
    KEY_ADDRESS,

    FIGURE_CHILDREN,
    FIGURE_SELF,
    FIGURE_KERNEL,
    FIGURE_USER,
    FIGURE_SAMPLES,
    FIGURE_PERIOD,

    FIELD_COUNT,
    KEY_COUNT = FIGURE_CHILDREN,
};

/* Each at most once. */
struct field_list {
    enum field items[FIELD_COUNT];
    size_t count;
};

enum graph_kind {
    GRAPH_NONE,
    GRAPH_UPWARDS,     /* from a function to the root: perf's "callee" order */
    GRAPH_DOWNWARDS,   /* towards the sampled function: perf's "caller" order */
    GRAPH_TO_OWN_CODE, /* upwards, but only as far as the user's own code */
};

enum graph_form {
    FORM_TREE,
    FORM_FRACTAL, /* a tree whose shares are of the branch above */
    FORM_FLAT,    /* each chain by itself, a frame to a line */
    FORM_FOLDED,  /* each chain on one line */
};

/* What tells the frames of a graph apart, besides their function. */
enum graph_detail {
    BY_FUNCTION,
    BY_SRCLINE,
    BY_ADDRESS,
};

/* What stands before a branch or a chain. */
enum chain_value {
    VALUE_PERCENT,
    VALUE_PERIOD,
    VALUE_COUNT,
};

struct report_style {
    size_t width; /* at which lines are cut; zero for never */
    bool has_colour;
    bool has_unicode;
};

/* Samples that are left out, also of the total. */
struct hidden_samples {
    bool unnamed, in_kernel, in_user_space; /* by their sampled function */
    bool of_other_threads;                  /* than `tid` */
    int32_t tid;
};

struct report_options {
    struct field_list keys;    /* what makes a row */
    size_t leading_keys;       /* how many of them order the rows before their weight does */
    struct field_list columns; /* all keys are among them */
    ARRAY(size_t) widths;      /* of the first columns; zero for any */
    const char *separator;     /* between columns, in place of padding; or null */
    uint64_t time_quantum;     /* nanoseconds */
    const regex_t *parents;    /* for KEY_PARENT */

    struct hidden_samples hidden;
    bool hides_orphans;                   /* no row for stacks without a parent */
    struct name_list binaries, functions; /* only their frames make rows */
    const char *part_of_function;         /* the same for names that hold this; or null */
    const char *sought;                   /* only stacks with a name that holds this, in any case; or null */

    bool by_children;    /* order the rows by children rather than by self */
    bool needs_children; /* keep that column even where it would repeat Self */
    bool is_hierarchy;   /* a level for each key */
    bool groups_events;  /* columns for each event */
    bool shows_header, shows_topology, shows_thread_counts; /* of the one recording */
    bool full_names, full_paths;

    enum graph_kind graph;
    bool graphs_children; /* a graph is of all stacks through its row, not just of its own samples */
    enum graph_form form;
    enum graph_detail detail;
    bool repeats_row; /* a graph starts with the lines of the row's own function */
    enum chain_value chain_value;
    size_t most_rows;
    size_t most_branches;          /* or chains, directly under a row */
    double row_limit, graph_limit; /* per cent; what is below is left out */
    struct report_style style;
};

static inline bool field_list_has(const struct field_list *list, enum field field)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == field)
            return true;
    }
    return false;
}

static inline void field_list_add(struct field_list *list, enum field field)
{
    if (!field_list_has(list, field))
        list->items[list->count++] = field;
}

static inline bool report_has_key(const struct report_options *options, enum field key)
{
    return field_list_has(&options->keys, key);
}

/* Whether frames are told apart by the places that they come from. */
static inline bool report_needs_places(const struct report_options *options)
{
    return options->detail == BY_ADDRESS || report_has_key(options, KEY_SYMOFF) ||
           report_has_key(options, KEY_ADDRESS);
}
