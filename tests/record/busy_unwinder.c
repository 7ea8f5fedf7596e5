/* Preloaded into the recorder, it holds up the thread that unwinds for as long as there is a file named
 * "busy". */
#include <sys/eventfd.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
int eventfd_read(int descriptor, eventfd_t *value)
{
    while (access("busy", F_OK) == 0)
        usleep(1000);
    return read(descriptor, value, sizeof *value) == sizeof *value ? 0 : -1;
}
