/* The gzipped protocol buffer that pprof, Pyroscope and Parca read. */
#pragma once

#include "base/sink.h"
#include "profile/tally.h"
#include "store/names.h"

void pprof_write(const struct tally *tally, struct sink *sink);
