/* What a recording says about itself and its machine, before any sample. */
#pragma once

#include "perfdata/writer.h"
#include "record/sampling/plan.h"

void metadata_write(struct writer *writer, const struct record_options *options, const struct plan *plan);
