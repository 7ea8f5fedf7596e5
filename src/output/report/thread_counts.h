/* What each event had counted in each thread that ended, as `record -s` keeps it. */
#pragma once

#include "output/report/pen.h"
#include "perfdata/recording.h"

void thread_counts_write(const struct recording *recording, struct pen *pen);
