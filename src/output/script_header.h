/* What a recording says about itself, as the comments of `perf script --header`. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

void script_header_append(struct buffer *out, const struct recording *recording);
