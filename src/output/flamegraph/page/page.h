/* The flame graph as an HTML page. */
#pragma once

#include "base/sink.h"
#include "output/doctor/findings.h"
#include "output/flamegraph/model/profile.h"
#include "output/flamegraph/page/excerpts.h"

/* Each may be null. */
struct page_extras {
    const struct findings *findings;
    const struct excerpts *excerpts;
};

void page_write(struct flame_profile *profile, const struct page_extras *extras, struct sink *sink);
