/* With several kinds of core, perf opens an event once for the PMU of each. Those are one event. */
#pragma once

#include "perfdata/recording.h"

/* Sets `on_all_cores` of each event that has its like on another kind of core. */
void hybrid_join_events(struct recording *recording);
