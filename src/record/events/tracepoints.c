#include "record/events/tracepoints.h"

#include "base/cursor.h"
#include "base/lines.h"
#include "perfdata/writer.h"
#include "record/system/machine.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

/* Null if it is not mounted. Before Linux 4.1 it was a part of debugfs. Free the result. */
static char *find_tracefs(void)
{
    char *folder = machine_find_mount("tracefs", NULL);
    char *debugfs = folder ? NULL : machine_find_mount("debugfs", NULL);
    if (debugfs)
        folder = format_string("%s/tracing", debugfs);
    free(debugfs);
    return folder;
}

/* Not to list a folder for a plain name: that of the system calls takes long on a slow board. */
static void list_matches(const char *folder, const char *pattern, name_list *matches)
{
    if (!strpbrk(pattern, "*?[")) {
        array_push(matches, copy_string(pattern));
        return;
    }
    name_list all = {0};
    machine_list_folder(&all, "%s", folder);
    array_for_each (name, &all)
        if (fnmatch(pattern, *name, 0) == 0)
            array_push(matches, copy_string(*name));
    name_list_deinit(&all);
}

/* False if a tracepoint is there, but may not be read. */
static bool find_in_system(const char *events, const char *system, const char *pattern, event_choices *found)
{
    char *folder = format_string("%s/%s", events, system);
    name_list names = {0};
    struct buffer contents = {0};
    list_matches(folder, pattern, &names);
    bool is_allowed = true;
    array_for_each (name, &names) {
        struct event_choice choice = {.type = PERF_TYPE_TRACEPOINT};
        if (!machine_read(&contents, "%s/%s/id", folder, *name))
            is_allowed = is_allowed && errno != EACCES;
        else if (take_decimal(&(struct span){contents.data, contents.size}, &choice.config) &&
                 snprintf(choice.name, sizeof choice.name, "%s:%s", system, *name) < EVENT_NAME_SIZE &&
                 snprintf(choice.tracepoint, sizeof choice.tracepoint, "%s/%s", system, *name) <
                     EVENT_NAME_SIZE)
            array_push(found, choice);
    }
    buffer_deinit(&contents);
    name_list_deinit(&names);
    free(folder);
    return is_allowed;
}

bool tracepoints_find(const char *systems, const char *names, event_choices *found, struct error *error)
{
    char *tracefs = find_tracefs();
    if (!tracefs)
        return fail(error,
                    "tracepoints need tracefs: run 'mount -t tracefs none /sys/kernel/tracing' as root");
    char *events = format_string("%s/events", tracefs);
    bool is_allowed = access(events, X_OK) == 0;
    const bool is_absent = !is_allowed && errno == ENOENT;
    name_list matches = {0};
    list_matches(events, systems, &matches);
    array_for_each (system, &matches)
        is_allowed = is_allowed && find_in_system(events, *system, names, found);
    if (is_absent)
        fail(error, "this kernel has no tracepoints: it needs CONFIG_EVENT_TRACING=y");
    else if (!is_allowed)
        fail(error, "not allowed to read the tracepoints in %s: run as root", events);
    name_list_deinit(&matches);
    free(events);
    free(tracefs);
    return is_allowed;
}

static void append_word(struct buffer *data, const char *word)
{
    buffer_append(data, word, strlen(word) + 1);
}

/* With its size before it. One that cannot be read is empty. */
static void append_file(struct buffer *data, const char *tracefs, const char *path, bool has_wide_size)
{
    struct buffer contents = {0};
    machine_read(&contents, "%s/%s", tracefs, path);
    if (has_wide_size)
        buffer_append_u64(data, contents.size);
    else
        buffer_append_u32(data, (uint32_t)contents.size);
    buffer_append(data, contents.data, contents.size);
    buffer_deinit(&contents);
}

static bool is_new_tracepoint(const event_choices *events, const struct event_choice *event)
{
    const struct event_choice *first = events->items;
    while (strcmp(first->tracepoint, event->tracepoint) != 0)
        first++;
    return first == event && *event->tracepoint;
}

void tracepoints_describe(const event_choices *events, struct buffer *data)
{
    uint32_t count = 0;
    array_for_each (event, events)
        count += is_new_tracepoint(events, event);
    char *tracefs = count ? find_tracefs() : NULL;
    if (!tracefs)
        return;
    append_word(data, "\x17\x08\x44tracing0.6");
    buffer_append_char(data, HOST_IS_BIG_ENDIAN);
    buffer_append_char(data, sizeof(long));
    buffer_append_u32(data, (uint32_t)machine_page_size());
    append_word(data, "header_page");
    append_file(data, tracefs, "events/header_page", true);
    append_word(data, "header_event");
    append_file(data, tracefs, "events/header_event", true);
    buffer_append_u32(data, 0); /* formats of ftrace's own */

    const size_t formats_start = data->size;
    buffer_append_u32(data, count); /* of systems: each tracepoint is given as one */
    array_for_each (event, events) {
        if (!is_new_tracepoint(events, event))
            continue;
        buffer_append(data, event->tracepoint, strcspn(event->tracepoint, "/"));
        buffer_append_char(data, 0);
        buffer_append_u32(data, 1);
        char *path = format_string("events/%s/format", event->tracepoint);
        append_file(data, tracefs, path, true);
        free(path);
    }
    static const char pointer[] = "char *"; /* such a field is printed from the kernel's constant strings */
    const bool needs_strings =
        memmem(data->data + formats_start, data->size - formats_start, pointer, strlen(pointer));
    buffer_append_u32(data, 0); /* kallsyms */
    if (needs_strings)
        append_file(data, tracefs, "printk_formats", false);
    else
        buffer_append_u32(data, 0);
    buffer_append_u64(data, 0); /* the names of tasks */
    free(tracefs);
}
