/* The events that every kernel numbers alike, by the names that perf gives them. */
#pragma once

#include "base/span.h"
#include "record/events/choice.h"

/* "cycles", "L1-dcache-load-misses" or, by its number, "r11". Sets the type and the config. */
bool event_name_find(struct span name, struct event_choice *choice);

/* Those of one PERF_TYPE. */
void event_names_list(uint32_t type, event_visitor *visit, void *context);
