/* Which samples the user asked for. */
#pragma once

#include "resolve/resolver.h"

bool sample_filter_passes(const struct sample_filter *filter, const struct sample *sample, const char *comm);

void refused_samples_add(struct refused_samples *refused, const struct sample *sample, const char *comm);
