/* What a recording says about itself and its machine, before any sample. */
#pragma once

#include "record/output/output.h"
#include "record/sampling/plan.h"

void metadata_write(struct record_output *output, const struct record_options *options,
                    const struct plan *plan);
