#include "cli/terminal.h"

#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PAGER "if command -v less >/dev/null; then exec less; else exec cat; fi"

enum {
    SHELL_CANNOT_RUN = 126, /* and 127 for a command that was not found */
};

/* Null for one that is empty, too. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_dumb(void)
{
    return !variable("TERM") || strcmp(variable("TERM"), "dumb") == 0;
}

struct report_style terminal_style(void)
{
    const char *locale = variable("LC_ALL") ? variable("LC_ALL") : variable("LC_CTYPE");
    locale = locale ? locale : variable("LANG");
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct report_style){
        .width = size.ws_col,
        .has_colour = !is_dumb() && !variable("NO_COLOR"),
        .has_unicode = locale && (strcasestr(locale, "UTF-8") || strcasestr(locale, "utf8")),
    };
}

bool terminal_parse_style(const struct invocation *invocation, bool on_terminal, struct report_style *style,
                          struct error *error)
{
    if (on_terminal)
        *style = terminal_style();
    if (invocation_option(invocation, "full-names"))
        style->width = 0;
    const char *when = invocation_option(invocation, "color");
    when = when ? when : invocation_option(invocation, "stdio-color");
    if (!when || strcmp(when, "auto") == 0)
        return true;
    style->has_colour = !*when || strcmp(when, "always") == 0;
    return style->has_colour || strcmp(when, "never") == 0 ||
           fail(error, "--color takes auto, always or never, not '%s'", when);
}

static const char *pager_command(void)
{
    const char *command = getenv("UNSPOOL_PAGER");
    command = command ? command : getenv("PAGER");
    return command ? command : is_dumb() ? "" : DEFAULT_PAGER;
}

void pager_decline(void)
{
    setenv("UNSPOOL_PAGER", "", true);
}

pid_t pager_start(struct sink *sink)
{
    const char *command = pager_command();
    int ends[2];
    if (!*command || pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    setenv("LESS", "FRX", false); /* leave if it fits, pass colours, and keep the text on the screen */

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    char *const arguments[] = {"sh", "-c", (char *)command, NULL};
    pid_t pager;
    if (posix_spawn(&pager, "/bin/sh", &actions, NULL, arguments, environ) != 0)
        pager = 0;
    posix_spawn_file_actions_destroy(&actions);
    if (pager) {
        signals_outlast_interrupts();
        dup3(ends[1], sink->descriptor, O_CLOEXEC);
    }
    close(ends[0]);
    close(ends[1]);
    return pager;
}

bool pager_finish(pid_t pager, struct sink *sink, struct error *error)
{
    if (!pager)
        return sink_commit(sink, error);
    const bool has_left = !sink_flush(sink) && sink->write_errno == EPIPE;
    const bool written = sink_commit(sink, error) || has_left;
    int status = 0;
    waitpid(pager, &status, 0);
    if (WIFEXITED(status) && (WEXITSTATUS(status) & ~1) == SHELL_CANNOT_RUN)
        return fail(error, "cannot run the pager '%s'; --no-pager does without", pager_command());
    return written;
}
