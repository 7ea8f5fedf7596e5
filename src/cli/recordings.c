#include "cli/recordings.h"

#include "cli/messages.h"
#include "output/doctor/findings.h"

#include <sys/stat.h>
#include <unistd.h>

enum outcome {
    OUTCOME_KEPT,
    OUTCOME_EMPTY,    /* it has no samples */
    OUTCOME_FILTERED, /* none of them passes */
    OUTCOME_FAILED,
};

bool recording_is_pipe(const char *path)
{
    struct stat status;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
           S_ISFIFO(status.st_mode);
}

struct resolver_options recordings_copy_options(const struct resolver_options *options, const char *path)
{
    struct resolver_options copy = *options;
    copy.input = path;
    copy.filter.times = (__typeof__(copy.filter.times)){0};
    array_for_each (range, &options->filter.times)
        array_push(&copy.filter.times, *range);
    return copy;
}

/* Percentages need the times of the first and the last sample, and so a pass of their own. */
bool recordings_resolve_time_shares(const struct invocation *invocation, struct resolver_options *options,
                                    struct error *error)
{
    if (!invocation->time_shares.count)
        return true;
    const struct resolver_options skimming = {.input = options->input,
                                              .search = options->search,
                                              .arch = options->arch,
                                              .max_stack = 1,
                                              .adds_waits = options->waits != WAITS_NONE,
                                              .frames = FRAMES_OF_EACH_STACK,
                                              .jobs = options->jobs};
    if (strcmp(options->input, "-") == 0 || recording_is_pipe(options->input))
        return fail(error, "--time cannot take percentages of a stream, whose length is not known; "
                           "+START,+STOP counts seconds from its start");
    struct resolver *resolver = resolver_open(&skimming, NULL, error);
    if (!resolver)
        return false;
    struct resolved_sample sample;
    enum pulled pulled;
    do
        pulled = resolver_pull(resolver, &sample, error);
    while (pulled == PULLED_SAMPLE);
    const uint64_t start = resolver_summary(resolver)->first_time;
    const uint64_t length = MIN(resolver_summary(resolver)->last_time - start, (uint64_t)INT64_MAX);
    resolver_close(resolver);
    array_for_each (share, &invocation->time_shares) {
        /* Neighbouring shares have no sample in common. */
        const struct time_range range = {
            .first = start + (uint64_t)(share->first * (double)length),
            .last = share->last < 1 ? start + (uint64_t)(share->last * (double)length) - 1 : UINT64_MAX,
        };
        array_push(&options->filter.times, range);
    }
    return pulled == PULLED_END;
}

/* `resolver` is null if it could not be opened. */
static enum outcome read_into(const struct invocation *invocation, struct resolver_options *options,
                              struct store *store, struct resolver **resolver, bool *is_renewed,
                              struct error *error)
{
    options->frames = FRAMES_OF_EACH_STACK;
    *resolver = recordings_resolve_time_shares(invocation, options, error)
                    ? resolver_open(options, invocation->warnings, error)
                    : NULL;
    if (!*resolver)
        return OUTCOME_FAILED;
    store_begin(store, *resolver);
    struct resolved_sample sample;
    enum pulled pulled;
    while ((pulled = invocation_pull(invocation, *resolver, &sample, error)) == PULLED_SAMPLE ||
           pulled == PULLED_RENEWAL) {
        if (UNLIKELY(pulled == PULLED_RENEWAL)) {
            store_renew(store, *resolver);
            *is_renewed = true;
            continue;
        }
        store_add(store, &sample);
        if (invocation->findings)
            findings_add(invocation->findings, &sample);
    }
    const bool is_kept = pulled == PULLED_END && invocation_require_samples(invocation, *resolver, error);
    if (invocation->findings)
        findings_end_recording(invocation->findings, is_kept ? *resolver : NULL, options);
    if (pulled != PULLED_END)
        return OUTCOME_FAILED;
    if (is_kept)
        return OUTCOME_KEPT;
    const struct resolver_summary *summary = resolver_summary(*resolver);
    if (summary->refused.thread_count)
        return OUTCOME_FILTERED;
    return summary->is_cut ? OUTCOME_FAILED : OUTCOME_EMPTY;
}

struct resolver *recordings_read_one(const struct invocation *invocation, struct resolver_options *options,
                                     struct store *store, struct error *error)
{
    struct resolver *resolver;
    bool is_renewed = false;
    if (read_into(invocation, options, store, &resolver, &is_renewed, error) == OUTCOME_KEPT) {
        if (is_renewed)
            store_keep(store);
        return resolver;
    }
    store_drop(store);
    resolver_close(resolver);
    return NULL;
}

static enum outcome keep_one(const struct invocation *invocation, const struct resolver_options *shared,
                             const char *path, struct store *store, struct error *error)
{
    struct resolver_options options = recordings_copy_options(shared, path);
    struct resolver *resolver;
    const enum outcome outcome = read_into(invocation, &options, store, &resolver, &(bool){0}, error);
    if (outcome == OUTCOME_KEPT)
        store_keep(store);
    else
        store_drop(store);
    resolver_close(resolver);
    array_deinit(&options.filter.times);
    return outcome;
}

/* Even -q does not hide that a result lacks a part. */
static void name_left_out(const struct invocation *invocation, const char *path, const struct error *error)
{
    progress_clear(invocation->progress);
    if (strstr(error->message, path))
        say("left out: %s", error->message);
    else
        say("left out: %s: %s", path, error->message);
}

bool recordings_keep(const struct invocation *invocation, const struct resolver_options *options,
                     struct store *store, struct error *error)
{
    const char *const *paths = invocation->inputs.items;
    const size_t count = invocation->inputs.count;
    bool has_kept = false, has_refusal = false;
    struct error cause, refusal;
    for (size_t i = 0; i < count; i++) {
        if (options->with_progress)
            progress_count(invocation->progress, i + 1, count);
        const enum outcome outcome = keep_one(invocation, options, paths[i], store, &cause);
        has_kept |= outcome == OUTCOME_KEPT;
        if (outcome == OUTCOME_FAILED) {
            name_left_out(invocation, paths[i], &cause);
        } else if (outcome == OUTCOME_EMPTY) {
            warnings_add(invocation->warnings, "%s", cause.message);
        } else if (outcome == OUTCOME_FILTERED && !has_refusal) {
            refusal = cause;
            has_refusal = true;
        }
    }
    progress_count(invocation->progress, 0, 0);
    if (has_kept)
        return true;
    return has_refusal
               ? fail(error, "no sample of the %zu recordings passes the filters; %s", count, refusal.message)
               : fail(error, "none of the %zu recordings has a sample that can be read", count);
}
