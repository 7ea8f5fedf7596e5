#include "cli/event_files.h"

static bool has_path(const struct event_files *files, const char *path)
{
    for (size_t i = 0; i < files->sinks.count; i++)
        if (files->sinks.items[i] && strcmp(files->sinks.items[i]->name, path) == 0)
            return true;
    return false;
}

/* An event's name is untrusted, may hold slashes, and need not be the only one of its kind. */
static char *path_for(const struct event_files *files, const struct event *event)
{
    struct buffer name = {0};
    buffer_append_printable(&name, event->name);
    for (size_t i = 0; i < name.size; i++)
        name.data[i] = name.data[i] == '/' ? '_' : name.data[i];
    char *path = format_string("%s.%s.dump", files->recording, buffer_string(&name));
    while (has_path(files, path)) {
        free(path);
        buffer_printf(&name, ".%u", (unsigned)event->index);
        path = format_string("%s.%s.dump", files->recording, buffer_string(&name));
    }
    buffer_deinit(&name);
    return path;
}

struct sink *event_files_sink(struct event_files *files, const struct event *event, struct error *error)
{
    array_extend(&files->sinks, (size_t)event->index + 1);
    if (files->sinks.items[event->index])
        return files->sinks.items[event->index];
    struct sink *sink = allocate(1, sizeof *sink);
    char *path = path_for(files, event);
    if (sink_open(sink, path, error))
        files->sinks.items[event->index] = sink;
    else
        free(sink);
    free(path);
    return files->sinks.items[event->index];
}

bool event_files_finish(struct event_files *files, bool is_whole, struct error *error)
{
    array_for_each (sink, &files->sinks) {
        if (*sink && is_whole)
            is_whole = sink_commit(*sink, error);
        else if (*sink)
            sink_abandon(*sink);
        free(*sink);
    }
    array_deinit(&files->sinks);
    return is_whole;
}
