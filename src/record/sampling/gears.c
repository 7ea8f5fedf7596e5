#include "record/sampling/gears.h"

#include "base/memory.h"

#include <stdbool.h>

enum {
    SECOND = 1000000000,
    WINDOWS_PER_SECOND = 10,
    HEADROOM = 2, /* for going back to a lower gear */
};

/* Primes, so as not to fall into step with a loop of several waits. */
const uint32_t gear_periods[GEAR_COUNT] = {1, 13, 251};

static size_t gear_for(const struct gears *gears, uint64_t switches, uint64_t elapsed)
{
    const double rate = (double)switches * SECOND / (double)MAX(elapsed, 1);
    size_t gear = 0;
    while (gear + 1 < GEAR_COUNT && rate > (double)gears->samples_per_second * gear_periods[gear])
        gear++;
    return gear;
}

size_t gears_choose(struct gears *gears, uint64_t now)
{
    const uint64_t elapsed = now - gears->window_start;
    const bool is_over_budget =
        gears->switches / gear_periods[gears->current] > gears->samples_per_second / WINDOWS_PER_SECOND;
    if (is_over_budget)
        gears->current = MAX(gears->current, gear_for(gears, gears->switches, elapsed));
    else if (elapsed >= SECOND / WINDOWS_PER_SECOND)
        gears->current = MIN(gears->current, gear_for(gears, HEADROOM * gears->switches, elapsed));
    else
        return gears->current;
    gears->window_start = now;
    gears->switches = 0;
    return gears->current;
}
