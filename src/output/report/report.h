/* The hottest functions as a table, each with its call graph. */
#pragma once

#include "base/sink.h"
#include "output/name_list.h"
#include "profile/tally.h"
#include "store/names.h"

enum sort_key {
    KEY_HOST,
    KEY_RECORDING,
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_DSO,
    KEY_SRCLINE,
    KEY_SYM,
    KEY_COUNT,
};

enum graph_kind {
    GRAPH_NONE,
    GRAPH_UPWARDS,     /* from a function to the root: perf's "callee" order */
    GRAPH_DOWNWARDS,   /* towards the sampled function: perf's "caller" order */
    GRAPH_TO_OWN_CODE, /* upwards, but only as far as the user's own code */
};

enum graph_form {
    FORM_TREE,
    FORM_FLAT,   /* each chain by itself, a frame to a line */
    FORM_FOLDED, /* each chain on one line */
};

/* What stands before a flat or folded chain. */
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

/* An empty one lets every name pass. */
struct report_options {
    enum sort_key keys[KEY_COUNT]; /* what makes a row, in the order of the columns */
    size_t key_count;
    struct name_list binaries, functions; /* only their frames make rows */
    bool by_children;                     /* order the rows by children rather than by self */
    bool hides_children;
    bool shows_samples;
    bool full_names;
    enum graph_kind graph;
    enum graph_form form;
    enum chain_value chain_value;
    size_t most_branches;          /* or chains, directly under a row */
    double row_limit, graph_limit; /* per cent; what is below is left out */
    struct report_style style;
};

bool report_has_key(const struct report_options *options, enum sort_key key);

void report_write(const struct tally *tally, struct names *names, const struct report_options *options,
                  struct sink *sink);
