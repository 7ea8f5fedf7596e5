/* The call path on which most of a function's change lies. */
#pragma once

#include "compare/changes.h"

struct explanation {
    ARRAY(uint32_t) functions; /* outermost first; empty if nothing changed */
    size_t position;           /* of the row's own function */
    bool is_of_total;          /* its callees changed more than it did, so the path goes on into them */
    double change;             /* on this path */
};

struct explainer {
    const struct comparison *comparison;
    struct stack_list {
        ARRAY(uint32_t) stacks;
    } * holding;     /* by function */
    double *by_step; /* by function; zero between uses */
    struct explanation explanation;
};

void explainer_init(struct explainer *explainer, const struct comparison *comparison);
void explainer_deinit(struct explainer *explainer);

/* Valid until the next call. */
const struct explanation *explain(struct explainer *explainer, const struct change_row *row);
