#include "cli/describing.h"

#include "output/description/header.h"
#include "output/description/record_counts.h"
#include "perfdata/container.h"

static enum exit_status run_without_stacks(struct invocation *invocation, stream_writer *write,
                                           const void *options)
{
    invocation->resolving.max_stack = 1;
    invocation->resolving.frames = FRAMES_OF_EACH_STACK;
    invocation->resolving.stitch = false;
    invocation->resolving.keeps_groups = true;
    invocation->omits_closing_line = true;
    return invocation_stream(invocation, false, write, options);
}

static bool write_description(const struct invocation *invocation, struct resolver *resolver,
                              const void *describe, struct sink *sink, struct error *error)
{
    struct resolved_sample first; /* by then, even a pipe has described itself */
    if (resolver_container(resolver)->is_pipe_format &&
        invocation_pull(invocation, resolver, &first, error) == PULLED_FAILED)
        return false;
    (*(recording_describer *const *)describe)(invocation, resolver_recording(resolver), &sink->buffer);
    return true;
}

enum exit_status describe_recording(struct invocation *invocation, recording_describer *describe)
{
    invocation->resolving.jobs = 1;
    return run_without_stacks(invocation, write_description, &describe);
}

static void append_header(const struct invocation *invocation, const struct recording *recording,
                          struct buffer *out)
{
    header_append(out, recording, invocation_option(invocation, "show-info"));
}

enum exit_status describe_header(struct invocation *invocation)
{
    return describe_recording(invocation, append_header);
}

static bool write_counts(const struct invocation *invocation, struct resolver *resolver, const void *options,
                         struct sink *sink, struct error *error)
{
    (void)options;
    struct record_counts counts = {0};
    struct resolved_sample next;
    enum pulled pulled;
    while ((pulled = invocation_pull(invocation, resolver, &next, error)) == PULLED_SAMPLE ||
           pulled == PULLED_RECORD)
        record_counts_add(&counts, next.record->type, pulled == PULLED_SAMPLE ? next.sample->event : NULL);
    record_counts_append(&sink->buffer, &counts, resolver_recording(resolver));
    record_counts_deinit(&counts);
    return pulled == PULLED_END;
}

enum exit_status describe_record_counts(struct invocation *invocation)
{
    invocation->resolving.with_records = true;
    return run_without_stacks(invocation, write_counts, NULL);
}
