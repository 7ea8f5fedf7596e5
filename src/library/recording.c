/* A resolver, without threads. */
#include "library/session.h"

#include <inttypes.h>

struct unspool_recording {
    LIST_ENTRY(unspool_recording) link;
    struct unspool *session;
    char *path;
    struct resolver_options options;
    struct resolver *resolver;
    struct catalog catalog;
    struct unspool_sample sample;
    enum unspool_status status;
    struct error error; /* the one that ended it */
};

static void destroy(struct unspool_recording *recording)
{
    catalog_deinit(&recording->catalog);
    resolver_close(recording->resolver);
    free(recording->path);
    free(recording);
}

static enum unspool_status open_recording(struct unspool *session, const char *path, uint32_t flags,
                                          struct unspool_recording **result)
{
    if (flags & ~(uint32_t)UNSPOOL_STITCH)
        return refuse(session, "cannot open %s with unknown flags: %#" PRIx32, path, flags);
    struct unspool_recording *recording = allocate(1, sizeof *recording);
    recording->session = session;
    recording->path = copy_string(path);
    recording->options = (struct resolver_options){
        .input = recording->path,
        .search = session->search,
        .max_stack = session->max_frames,
        .stitch = flags & UNSPOOL_STITCH,
        .jobs = 1,
    };
    recording->resolver = resolver_open(&recording->options, session->warnings, &session->error);
    if (!recording->resolver) {
        destroy(recording);
        return UNSPOOL_BAD_INPUT;
    }
    catalog_init(&recording->catalog, session, resolver_binaries(recording->resolver));
    LIST_INSERT_HEAD(&session->recordings, recording, link);
    *result = recording;
    return UNSPOOL_OK;
}

enum unspool_status unspool_recording_open(struct unspool *session, const char *path, uint32_t flags,
                                           struct unspool_recording **recording)
{
    *recording = NULL;
    RETURN_FROM_SESSION(session, open_recording(session, path, flags, recording));
}

static enum unspool_status close_recording(struct unspool_recording *recording)
{
    LIST_REMOVE(recording, link);
    destroy(recording);
    return UNSPOOL_OK;
}

static enum unspool_status close_in_session(struct unspool_recording *recording)
{
    RETURN_FROM_SESSION(recording->session, close_recording(recording));
}

void unspool_recording_close(struct unspool_recording *recording)
{
    if (recording)
        close_in_session(recording);
}

static void publish_sample(struct unspool_recording *recording, const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    struct public_stack *stack = &recording->session->stack;
    catalog_publish_stack(&recording->catalog, resolved->unwound, stack);
    recording->sample = (struct unspool_sample){
        .stack = &stack->visible,
        .event = event_on_any_core(sample->event)->name,
        .comm = resolved->task->comm,
        .time = sample->time,
        .period = sample->period,
        .pid = sample->pid,
        .tid = sample->tid,
        .cpu = sample->cpu,
    };
}

static enum unspool_status finish(const struct unspool_recording *recording)
{
    const uint64_t lost = resolver_summary(recording->resolver)->lost;
    if (lost)
        warnings_add(recording->session->warnings, "%s: the kernel lost %" PRIu64 " of its samples",
                     resolver_recording(recording->resolver)->name, lost);
    return UNSPOOL_DONE;
}

static enum unspool_status next(struct unspool_recording *recording, const struct unspool_sample **sample)
{
    while (recording->status == UNSPOOL_OK) {
        struct resolved_sample resolved;
        const enum pulled pulled = resolver_pull(recording->resolver, &resolved, &recording->error);
        if (pulled == PULLED_SAMPLE) {
            publish_sample(recording, &resolved);
            *sample = &recording->sample;
            return UNSPOOL_OK;
        }
        if (pulled == PULLED_END || pulled == PULLED_FAILED)
            recording->status = pulled == PULLED_END ? finish(recording) : UNSPOOL_BAD_INPUT;
    }
    if (recording->status == UNSPOOL_BAD_INPUT)
        recording->session->error = recording->error;
    return recording->status;
}

enum unspool_status unspool_recording_next(struct unspool_recording *recording,
                                           const struct unspool_sample **sample)
{
    *sample = NULL;
    RETURN_FROM_SESSION(recording->session, next(recording, sample));
}
