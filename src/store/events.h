/* The events of several recordings, and which of them count the same thing. */
#pragma once

#include "store/rows.h"

/* A zeroed one is empty. */
struct kept_events {
    struct interner keys, names;
    struct arena copies;
};

/* Adds to `kept` those of `open` that it lacks, which is that of the `number`th recording. Returns their new
 * numbers by the old; the caller frees them. */
uint32_t *kept_events_add(struct kept_events *events, struct row_table *kept, const struct row_table *open,
                          const struct recording *recording, uint32_t number);
void kept_events_deinit(struct kept_events *events);

/* Whether their weights may be added. Two events of one recording never may. */
bool store_events_are_alike(const struct store_event *a, const struct store_event *b);
