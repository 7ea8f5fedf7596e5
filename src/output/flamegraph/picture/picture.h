/* The flame graph as an SVG picture, of the profile's first measure. */
#pragma once

#include "base/sink.h"
#include "output/flamegraph/model/profile.h"

void picture_write(struct flame_profile *profile, struct sink *sink);
