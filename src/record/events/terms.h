/* What stands between an event's slashes: terms that any event takes, and those of its source. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "record/events/choice.h"

/* "period=9973,name=fast", and for a choice with a `pmu` also "event=0x3c,edge", "cache-misses" or "r3c". */
bool terms_apply(struct span terms, struct event_choice *choice, struct error *error);

/* Each event that a source names, as "pmu/name/", unless it needs more terms. */
void terms_list_aliases(event_visitor *visit, void *context);
