/* From Linux 6.12, on x86, the chain of a uprobe's sample may start with the word at the top of the stack. */
#pragma once

#include "perfdata/recording.h"

/* Sets `uprobe_adds_caller` of the events that may be such probes. */
void uprobes_mark_events(struct recording *recording);
