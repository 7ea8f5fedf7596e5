/* Folded stacks, the input of flame graph tools: `comm;root;...;leaf weight`, in byte order. */
#pragma once

#include "base/sink.h"
#include "profile/tally.h"
#include "store/names.h"

void folded_write(const struct tally *tally, struct sink *sink);
