/* The flame graph as an HTML page. */
#pragma once

#include "base/sink.h"
#include "output/doctor/findings.h"
#include "output/flamegraph/model/profile.h"

void page_write(struct flame_profile *profile, const struct findings *findings, struct sink *sink);
