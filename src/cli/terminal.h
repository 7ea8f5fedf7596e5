/* What a terminal on standard output can show, and the pager in front of it. */
#pragma once

#include "cli/command.h"
#include "output/report/options.h"

#include <sys/types.h>

struct report_style terminal_style(void);
/* That, or a plain style, as --color and --full-names change it. */
bool terminal_parse_style(const struct invocation *invocation, bool on_terminal, struct report_style *style,
                          struct error *error);

/* From now on there is to be no pager. */
void pager_decline(void);
/* Redirects the sink into $UNSPOOL_PAGER, $PAGER or less. Zero if there is to be none, or it cannot start. */
pid_t pager_start(struct sink *sink);
/* Like sink_commit(), and waits for the pager, unless that is zero. Leaving it early is no failure. */
bool pager_finish(pid_t pager, struct sink *sink, struct error *error);
