#include "output/script_header.h"

#include <inttypes.h>

#define RULE "# ========\n"

static void append_fact(struct buffer *out, const char *label, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, "# %s : ", label);
    buffer_append_printable(out, value);
    buffer_append_char(out, '\n');
}

void script_header_append(struct buffer *out, const struct recording *recording)
{
    buffer_append_string(out, RULE);
    append_fact(out, "hostname", recording->hostname);
    append_fact(out, "os release", recording->kernel_release);
    append_fact(out, "perf version", recording->perf_version);
    append_fact(out, "arch", recording->machine_name);
    append_fact(out, "cmdline", recording->command_line);
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct event *event = recording->events.items[i];
        buffer_append_string(out, "# event : name = ");
        buffer_append_printable(out, event->name);
        buffer_printf(out, ", type = %" PRIu32 ", config = %#" PRIx64 "\n", event->type, event->config);
    }
    buffer_append_string(out, RULE "#\n");
}
