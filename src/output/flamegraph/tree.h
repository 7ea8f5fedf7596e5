/* All stacks merged from the root, and the words about them that both kinds of flame graph carry. */
#pragma once

#include "output/flamegraph/flamegraph.h"
#include "output/texts.h"

/* What a box shows. All but `kind` and `is_inferred` are numbers of texts; zero is the empty one. */
struct flame_function {
    uint32_t name, short_name, binary;
    uint32_t kind; /* see flame_kind_name() */
    uint32_t is_inferred;
};

/* Node zero is the root, and its children are the threads' names. A parent comes before its children. */
struct flame_node {
    uint32_t parent, function;
    uint32_t source; /* the text "file:line" of most of its weight, if one line has most */
    uint64_t lead;   /* of that line, while counting */
    uint64_t weight, samples;
};

struct flame_thread {
    int32_t pid, tid;
    uint32_t function; /* its name */
};

/* The samples of one thread that were taken in one node. */
struct flame_leaf {
    uint32_t node, thread;
    uint64_t weight, samples;
};

struct flame_tree {
    struct texts texts;
    struct interner functions;
    ARRAY(struct flame_node) nodes;
    ARRAY(struct flame_thread) threads;
    ARRAY(struct flame_leaf) leaves;
    uint32_t title, command, totals, machine, other_events, quality; /* texts */
};

void flame_tree_init(struct flame_tree *tree, const struct tally *tally, struct names *names,
                     const struct flamegraph_options *options);
void flame_tree_deinit(struct flame_tree *tree);

static inline const struct flame_function *flame_function(const struct flame_tree *tree, uint32_t function)
{
    return interned(&tree->functions, function);
}

/* As the style sheets and scripts know it: "program", "library", "inline" and so on. */
const char *flame_kind_name(uint32_t kind);
