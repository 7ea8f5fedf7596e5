/* The options that lay out the table of `report` and `top`. A command need not offer them all. */
#pragma once

#include "cli/command.h"
#include "output/report/options.h"

/* It must not move once it is parsed. */
struct report_layout {
    struct report_options options;
    regex_t parents;
};

/* Leaves the graphs off, and asks the invocation for the names that the table needs. `layout` needs
 * report_layout_deinit() whatever the result. */
bool report_layout_parse(struct invocation *invocation, bool on_terminal, struct report_layout *layout,
                         struct error *error);
void report_layout_deinit(struct report_layout *layout);

/* -g and -G, as `report` has them. */
bool report_graph_parse(struct invocation *invocation, struct report_options *options, struct error *error);
