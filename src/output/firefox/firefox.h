/* The Firefox Profiler's processed format. */
#pragma once

#include "base/sink.h"
#include "profile/tally.h"

/* The store must be by thread and by address, with times; the query must be by state. */
void firefox_write(const struct tally *tally, struct sink *sink);
