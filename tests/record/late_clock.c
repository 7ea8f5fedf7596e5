/* For LD_PRELOAD: a board without a battery, on which it is 1970 until the file clock-is-set exists. */
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    const bool is_unset = clock == CLOCK_REALTIME && access("clock-is-set", F_OK) != 0;
    return (int)syscall(SYS_clock_gettime, is_unset ? CLOCK_MONOTONIC : clock, time);
}
