/* Chooses how many switches go by for each that is sampled, so that the cost of stacks stays bounded.
 *
 * The kernel cannot change the period of events that threads have inherited, but it can enable and disable
 * them. So there is one event for each period, a gear, and one of them is enabled at a time. The kernel's own
 * frequency mode would skip switches of any thread that once made two in quick succession. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    GEAR_COUNT = 3,
};

extern const uint32_t gear_periods[GEAR_COUNT];

/* Set the first field, and zero the rest. */
struct gears {
    uint64_t samples_per_second;
    uint64_t switches; /* for the caller to count; since `window_start` */
    uint64_t window_start;
    size_t current;
};

/* The gear for the coming switches. */
size_t gears_choose(struct gears *gears, uint64_t now);
