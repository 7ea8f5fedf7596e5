#include "cli/command.h"
#include "cli/messages.h"
#include "cli/values.h"
#include "output/name_list.h"
#include "output/summary.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_WARNINGS_SHOWN = 20,
};

const char *invocation_option(const struct invocation *invocation, const char *name)
{
    for (size_t i = invocation->given.count; i--;) {
        if (strcmp(invocation->given.items[i].name, name) == 0)
            return invocation->given.items[i].argument;
    }
    return NULL;
}

void invocation_take_names(struct invocation *invocation, const char *option, struct name_list *list)
{
    array_for_each (given, &invocation->given) {
        const char *rest = strcmp(given->name, option) == 0 ? given->argument : "";
        for (const char *name; (name = list_take(&rest, ",", &invocation->strings));)
            array_push(&list->names, name);
    }
}

enum exit_status invocation_misused(const struct invocation *invocation, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    say("%s", error.message);
    fprintf(stderr, "Try 'unspool %s --help'.\n", invocation->command->name);
    return EXIT_USAGE;
}

static void print_warnings(const struct invocation *invocation)
{
    progress_clear(invocation->progress);
    if (invocation->quiet)
        return;
    size_t count;
    const char *const *lines = warnings_list(invocation->warnings, &count);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_WARNINGS_SHOWN); i++)
        say("warning: %s", lines[i]);
    if (count > MAX_WARNINGS_SHOWN)
        say("%zu more warnings are not shown", count - MAX_WARNINGS_SHOWN);
}

enum exit_status invocation_failed(const struct invocation *invocation, const struct error *error)
{
    print_warnings(invocation);
    say("%s", error->message);
    return EXIT_FAILED;
}

bool invocation_writes_standard_output(const struct invocation *invocation)
{
    return !invocation->output || strcmp(invocation->output, "-") == 0;
}

bool invocation_writes_terminal(const struct invocation *invocation)
{
    return invocation_writes_standard_output(invocation) && isatty(STDOUT_FILENO);
}

bool invocation_output_ends_in(const struct invocation *invocation, const char *suffix)
{
    const char *output = invocation->output ? invocation->output : "";
    return strlen(output) >= strlen(suffix) &&
           strcasecmp(output + strlen(output) - strlen(suffix), suffix) == 0;
}

bool invocation_open_output(const struct invocation *invocation, bool is_binary, struct sink *sink,
                            struct error *error)
{
    if (!sink_open(sink, invocation->output ? invocation->output : "-", error))
        return false;
    if (!is_binary || !isatty(sink->descriptor))
        return true;
    sink_abandon(sink);
    return fail(error, "will not write binary data to a terminal; name a file with -o");
}

enum pulled invocation_pull(const struct invocation *invocation, struct resolver *resolver,
                            struct resolved_sample *sample, struct error *error)
{
    enum pulled pulled;
    while ((pulled = resolver_pull(resolver, sample, error)) == PULLED_PROGRESS) {
        const struct resolver_progress progress = resolver_progress(resolver);
        progress_update(invocation->progress, progress.bytes_read, progress.bytes);
    }
    if (pulled == PULLED_END && !invocation->progress->recordings)
        progress_clear(invocation->progress);
    return pulled;
}

static bool explain_empty_filter(const struct sample_filter *filter, const struct resolver *resolver,
                                 struct error *error)
{
    struct buffer text = {0};
    summary_append_refusal(&text, resolver, filter);
    fail(error, "%s", buffer_string(&text));
    buffer_deinit(&text);
    return false;
}

bool invocation_require_samples(const struct invocation *invocation, const struct resolver *resolver,
                                struct error *error)
{
    const struct resolver_summary *summary = resolver_summary(resolver);
    if (summary->samples)
        return true;
    if (invocation->resolving.waits && !summary->refused.thread_count)
        return fail(error, "no thread waited in %s", resolver_recording(resolver)->name);
    if (summary->sample_records || summary->refused.thread_count)
        return explain_empty_filter(&invocation->resolving.filter, resolver, error);
    return fail(error, "%s has no samples%s", resolver_recording(resolver)->name,
                summary->is_cut ? ": it ends before the first one" : "");
}

bool invocation_read_all(const struct invocation *invocation, struct resolver *resolver, struct error *error)
{
    struct resolved_sample sample;
    enum pulled pulled;
    do
        pulled = invocation_pull(invocation, resolver, &sample, error);
    while (pulled == PULLED_SAMPLE);
    return pulled == PULLED_END && invocation_require_samples(invocation, resolver, error);
}

static void print_lost_samples(const struct resolver_summary *summary)
{
    if (!summary->lost)
        return;
    struct buffer count = {0};
    summary_append_samples(&count, summary->lost);
    say("warning: %s (%.1f%%) lost while recording; a larger buffer (-m) or a lower rate (-F) avoids that. "
        "If mappings were lost too, later names may be missing or wrong",
        buffer_string(&count),
        percent_of(summary->lost, add_weights(summary->sample_records, summary->lost)));
    buffer_deinit(&count);
}

enum exit_status invocation_conclude(const struct invocation *invocation,
                                     const struct resolver_summary *summary, const char *subject)
{
    print_warnings(invocation);
    if (invocation->quiet || invocation->omits_closing_line || !summary)
        return EXIT_DONE;
    print_lost_samples(summary);
    struct buffer line = {0};
    if (invocation->resolving.waits) {
        summary_append_thread_time(&line, summary);
        say("%s", buffer_string(&line));
        line.size = 0;
    }
    summary_append_samples(&line, summary->samples);
    buffer_printf(&line, "%s: ", subject);
    summary_append_quality(&line, summary);
    say("%s; see 'unspool doctor'", buffer_string(&line));
    buffer_deinit(&line);
    return EXIT_DONE;
}

enum exit_status invocation_done(const struct invocation *invocation, const struct resolver *resolver)
{
    return invocation_conclude(invocation, resolver ? resolver_summary(resolver) : NULL, "");
}

enum exit_status invocation_stream(const struct invocation *invocation, bool is_binary, stream_writer *write,
                                   const void *options)
{
    struct error error;
    struct sink sink;
    if (!invocation_open_output(invocation, is_binary, &sink, &error))
        return invocation_failed(invocation, &error);
    struct resolver *resolver = resolver_open(&invocation->resolving, invocation->warnings, &error);
    bool ok = resolver && write(invocation, resolver, options, &sink, &error);
    if (ok)
        ok = sink_commit(&sink, &error);
    else
        sink_abandon(&sink);
    if (!ok) {
        resolver_close(resolver); /* first, as its threads may still be adding warnings */
        return invocation_failed(invocation, &error);
    }
    const enum exit_status status = invocation_done(invocation, resolver);
    resolver_close(resolver);
    return status;
}
