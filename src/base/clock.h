/* The clocks, as plain numbers. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Zero if the system has no such clock. */
uint64_t clock_nanoseconds(clockid_t clock);

/* For deadlines and intervals: it never goes back. */
static inline uint64_t clock_milliseconds(void)
{
    return clock_nanoseconds(CLOCK_MONOTONIC) / 1000000;
}
