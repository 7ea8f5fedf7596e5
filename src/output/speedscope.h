/* speedscope's own JSON format, with one profile for each thread. */
#pragma once

#include "base/sink.h"
#include "profile/tally.h"
#include "store/names.h"

void speedscope_write(const struct tally *tally, struct sink *sink);
