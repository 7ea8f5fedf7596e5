#include "remote/bootstrap.h"

#include "base/file.h"
#include "base/lines.h"
#include "remote/recorders.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

enum {
    MAX_RECORDER_SIZE = 256 << 20,
    MAX_BANNER_SIZE = 1 << 20,
    MAX_UPLOADS = 16,
};

#define FOLDERS "/tmp /dev/shm /run /var/tmp \"$TMPDIR\" \"$XDG_RUNTIME_DIR\" \"$HOME\" /dev"

/* For any POSIX shell, with BusyBox's tools. Its arguments are the mark of a reply and the recorder's size.
 *
 * The file loses its name before its first byte is sent, so that nothing is left however the link ends. While
 * it is empty, running it tests for noexec. A shell takes a program of another machine for a script, so the
 * trial is made in /proc, where that can create nothing. The shell reads ahead, so the host sends nothing
 * until it is asked to. */
static const char install_function[] =
    "unspool_install() {\n"
    "  [ -d /proc/self/fd ] || { echo \"$1 no-proc\"; return 1; }\n"
    "  for unspool_file in " FOLDERS "; do\n"
    "    [ -d \"$unspool_file\" ] || continue\n"
    "    unspool_file=$unspool_file/.$1\n"
    "    (umask 077; set -C; : >\"$unspool_file\") || continue\n"
    "    chmod 700 \"$unspool_file\" && \"$unspool_file\" </dev/null &&\n"
    "      command exec 3>\"$unspool_file\" 4<\"$unspool_file\" || { rm -f \"$unspool_file\"; continue; }\n"
    "    rm -f \"$unspool_file\"\n"
    "    echo \"$1 send\"\n"
    "    if head -c 1 /dev/null; then head -c $2; else dd bs=1 count=$2; fi | { cat >&3; cat >/dev/null; }\n"
    "    exec 3>&-\n"
    "    [ $(wc -c 4<&4 </proc/self/fd/4) = $2 ] || continue\n"
    "    (cd /proc && /proc/self/fd/4 " AGENT_ARGUMENT " 4<&4) </dev/null >/dev/null &&\n"
    "      echo \"$1 ready\" && return\n"
    "    echo \"$1 unfit\"; return 1\n"
    "  done\n"
    "  echo \"$1 nowhere\"; return 1\n"
    "}\n";

struct dialogue {
    struct ssh *ssh;
    struct stop_request *stop;
    char mark[32];  /* tells replies from what a login shell prints */
    char reply[64]; /* the latest */
};

static bool take_reply(struct dialogue *dialogue)
{
    struct channel *link = &dialogue->ssh->link;
    const struct span text = span_from(buffer_span(&link->received), link->taken);
    const size_t mark_size = strlen(dialogue->mark);
    const uint8_t *mark = text.size ? memmem(text.data, text.size, dialogue->mark, mark_size) : NULL;
    const uint8_t *end = mark ? memchr(mark, '\n', text.size - (size_t)(mark - text.data)) : NULL;
    if (!end)
        return false;
    const uint8_t *start = MIN(mark + mark_size + 1, end);
    snprintf(dialogue->reply, sizeof dialogue->reply, "%.*s", (int)(end - start), (const char *)start);
    link->taken += (size_t)(end + 1 - text.data);
    return true;
}

/* An account without a shell may say why. */
static bool fail_as_closed(const struct dialogue *dialogue, struct error *error)
{
    const struct channel *link = &dialogue->ssh->link;
    struct span text = span_from(buffer_span(&link->received), link->taken), last = {0};
    for (struct span line; lines_next(&text, &line);)
        last = span_slice(line, 0, MIN(line.size, 200));
    if (!last.size)
        return fail(error, "ssh to %s ended before the recorder was started", dialogue->ssh->host);
    return fail(error, "%s gives no shell, and says: %.*s", dialogue->ssh->host, (int)last.size,
                (const char *)last.data);
}

static bool await_reply(struct dialogue *dialogue, struct error *error)
{
    struct channel *link = &dialogue->ssh->link;
    while (!take_reply(dialogue)) {
        if (link->is_closed)
            return fail_as_closed(dialogue, error);
        if (link->received.size - link->taken > MAX_BANNER_SIZE)
            return fail(error, "%s prints without end, and gives no shell", dialogue->ssh->host);
        struct pollfd watches[3] = {[2] = {dialogue->stop->signals, POLLIN, 0}};
        channel_watch(link, true, watches);
        poll(watches, COUNT_OF(watches), -1);
        if ((dialogue->stop->signal = signals_take(dialogue->stop->signals)))
            return fail(error, "stopped before the recorder was started");
        channel_transfer(link, watches);
    }
    return true;
}

static bool is_reply(const struct dialogue *dialogue, const char *word)
{
    return strcmp(dialogue->reply, word) == 0;
}

/* Leaves the outcome as the reply. */
static bool install(struct dialogue *dialogue, const char *path, struct error *error)
{
    struct buffer program = {0}, *unsent = &dialogue->ssh->link.unsent;
    bool is_answered =
        file_read(NULL, path, MAX_RECORDER_SIZE, &program) || fail_errno(error, "cannot read %s", path);
    if (is_answered)
        buffer_printf(unsent,
                      "unspool_install %s %zu 2>/dev/null && exec /proc/self/fd/4 " AGENT_ARGUMENT " 4<&4\n",
                      dialogue->mark, program.size);
    for (int uploads = 0; is_answered && (is_answered = await_reply(dialogue, error)) &&
                          is_reply(dialogue, "send") && uploads < MAX_UPLOADS;
         uploads++)
        buffer_append(unsent, program.data, program.size);
    buffer_deinit(&program);
    return is_answered;
}

static bool install_any(struct dialogue *dialogue, const recorder_paths *paths, struct error *error)
{
    const char *host = dialogue->ssh->host;
    buffer_append_string(&dialogue->ssh->link.unsent, install_function);
    array_for_each (path, paths) {
        if (!install(dialogue, *path, error))
            return false;
        if (is_reply(dialogue, "ready"))
            return true;
        if (is_reply(dialogue, "no-proc"))
            return fail(error, "%s has no /proc, which the recorder needs", host);
        if (!is_reply(dialogue, "unfit"))
            return fail(error,
                        "%s has no folder that may be written, has room for the recorder and is not "
                        "mounted noexec; tried " FOLDERS,
                        host);
    }
    return fail(error, "%s does not run on %s: 'make static' builds the recorders of this release",
                paths->items[0], host);
}

bool bootstrap(struct ssh *ssh, struct stop_request *stop, struct error *error)
{
    struct dialogue dialogue = {.ssh = ssh, .stop = stop};
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0)
        return fail_errno(error, "cannot draw a random number");
    snprintf(dialogue.mark, sizeof dialogue.mark, "unspool-%016" PRIx64, random);
    buffer_printf(&ssh->link.unsent, "echo \"%s $(uname -m)\"\n", dialogue.mark);
    recorder_paths paths = {0};
    const bool is_ready = await_reply(&dialogue, error) && recorders_find(dialogue.reply, &paths, error) &&
                          install_any(&dialogue, &paths, error);
    array_for_each (path, &paths)
        free(*path);
    array_deinit(&paths);
    return is_ready;
}
