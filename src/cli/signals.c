#include "cli/signals.h"

#include "base/file.h"
#include "base/lines.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Unlike SIG_IGN, a handler does not outlive exec. */
static void do_nothing(int signal)
{
    (void)signal;
}

/* The path in a line of /proc/self/maps, if that mapping holds `address`. */
static struct span path_if_mapped(struct span line, uint64_t address)
{
    const struct span range = line_take_word(&line);
    const uint8_t *dash = range.size ? memchr(range.data, '-', range.size) : NULL;
    const size_t split = dash ? (size_t)(dash - range.data) : 0;
    uint64_t start, end;
    if (!word_to_hex(span_slice(range, 0, split), &start) ||
        !word_to_hex(span_from(range, split + 1), &end) || address < start || address >= end)
        return (struct span){0};
    for (int column = 0; column < 4; column++)
        line_take_word(&line);
    return line;
}

/* Allocates nothing, since it runs in a signal handler. The result lies in `line`, made printable. */
static struct span find_mapped_path(uint64_t address, uint8_t *line, size_t capacity)
{
    const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    struct span path = {0};
    size_t size = 0;
    for (uint8_t byte; !path.size && read(maps, &byte, 1) == 1;) {
        if (byte == '\n') {
            path = path_if_mapped((struct span){line, size}, address);
            size = 0;
        } else if (size < capacity) {
            line[size++] = byte < ' ' || byte > '~' ? '?' : byte;
        }
    }
    return path;
}

static void report_shrunken_file(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code != BUS_ADRERR) {
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(signal);
        return;
    }
    /* Several workers may fault at once; the first one speaks and ends the program. */
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reported))
        pause();
    uint8_t line[PATH_MAX];
    const struct span path = find_mapped_path((uintptr_t)info->si_addr, line, sizeof line);
    file_write_all(STDERR_FILENO, span_of_string("unspool: "));
    file_write_all(STDERR_FILENO, path.size ? path : span_of_string("a file"));
    file_write_all(STDERR_FILENO, span_of_string(" shrank or became unreadable while it was being read\n"));
    _exit(1);
}

void signals_install(void)
{
    const struct sigaction ignore = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &ignore, NULL);
    sigaction(SIGXFSZ, &ignore, NULL);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = report_shrunken_file, .sa_flags = SA_SIGINFO},
              NULL);
}

void signals_outlast_interrupts(void)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

void signals_outlast_one_interrupt(void)
{
    const struct sigaction once = {.sa_handler = do_nothing, .sa_flags = SA_RESTART | (int)SA_RESETHAND};
    struct sigaction before;
    if (sigaction(SIGINT, &once, &before) == 0 && before.sa_handler == SIG_IGN) /* as in a background job */
        sigaction(SIGINT, &before, NULL);
}
