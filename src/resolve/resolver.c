/* Joins the stages that the options call for, and numbers and counts what comes out of the last. */
#include "resolve/resolver.h"

#include "perfdata/reader.h"
#include "perfdata/waits.h"
#include "resolve/stages/stages.h"

enum {
    STACKS_PER_RENEWAL = 1 << 20,
};

struct resolver {
    const struct resolver_options *options;
    struct source *source;
    struct stacks *stacks;
    struct resolver_summary summary;
    struct event thread_time_events[2];

    /* Until the stream is over. */
    struct workers *workers;
    ARRAY(struct stage *) stages; /* all but the source */
    struct stage *last;
    struct sample_filter thread_filter;
};

static struct stage *keep(struct resolver *self, struct stage *stage)
{
    array_push(&self->stages, stage);
    return stage;
}

static uint32_t max_stack_of(const struct resolver_options *options)
{
    return options->max_stack ? options->max_stack : DEFAULT_MAX_STACK;
}

/* From the source to unwound samples. */
static struct stage *add_branch(struct resolver *self, const struct sample_filter *filter,
                                struct refused_samples *refused, enum frames_wanted frames)
{
    struct stage *stage = source_stage(self->source);
    if (!self->options->keeps_groups)
        stage = keep(self, groups_stage_create(stage, resolver_recording(self)));
    if (!sample_filter_is_empty(filter))
        stage = keep(self, filter_stage_create(stage, filter, &self->summary.start_time, refused));
    const struct unwinding_options unwinding = {self->workers, &self->summary.arch,
                                                max_stack_of(self->options), frames, self->stacks};
    return keep(self, unwinding_stage_create(stage, unwinding));
}

static struct stage *add_stacks(struct resolver *self, const struct sample_filter *filter,
                                enum frames_wanted frames)
{
    const struct resolver_options *options = self->options;
    if (!options->stitch)
        return add_branch(self, filter, &self->summary.refused, frames);

    /* What is filtered out by time, processor, name or event still shows its thread's stack. */
    self->thread_filter = (struct sample_filter){.pids = options->filter.pids, .tids = options->filter.tids};
    const struct stitching_options stitching = {
        .first_pass = add_branch(self, &self->thread_filter, NULL, FRAMES_OF_EVERY_SAMPLE),
        .source = self->source,
        .max_stack = max_stack_of(options),
        .stitched = &self->summary.stitched,
    };
    struct stage *upstream = add_branch(self, filter, &self->summary.refused, FRAMES_OF_EVERY_SAMPLE);
    return keep(self, stitching_stage_create(upstream, stitching));
}

static struct stage *add_stages(struct resolver *self, struct warnings *warnings)
{
    static const struct sample_filter no_filter;
    const struct resolver_options *options = self->options;
    const struct recording *recording = resolver_recording(self);
    const bool may_have_waits = recording_has_waits(recording) || resolver_container(self)->is_pipe_format;
    if (!options->waits && !(options->adds_waits && may_have_waits)) {
        if (options->with_renewals && !options->stitch && !resolver_progress(self).bytes)
            source_give_renewals(self->source);
        return add_stacks(self, &options->filter, options->frames);
    }

    source_give_thread_changes(self->source);
    const struct waits_options waits = {options, recording, self->stacks, self->thread_time_events, warnings};
    struct stage *stage =
        keep(self, waits_stage_create(add_stacks(self, &no_filter, FRAMES_OF_EVERY_SAMPLE), waits));
    return sample_filter_is_empty(&options->filter)
               ? stage
               : keep(self, filter_stage_create(stage, &options->filter, &self->summary.start_time,
                                                &self->summary.refused));
}

/* As soon as the stream is over, so that their memory is free before names need theirs. */
static void remove_stages(struct resolver *self)
{
    workers_destroy(self->workers);
    self->workers = NULL;
    array_for_each (stage, &self->stages)
        (*stage)->destroy(*stage);
    array_deinit(&self->stages);
    self->last = NULL;
    stacks_seal(self->stacks);
}

struct resolver *resolver_open(const struct resolver_options *options, struct warnings *warnings,
                               struct error *error)
{
    struct resolver *self = allocate(1, sizeof *self);
    self->options = options;
    self->source = source_open(options, &self->summary, warnings, error);
    if (!self->source) {
        free(self);
        return NULL;
    }
    self->stacks = stacks_create();
    self->workers = workers_create(options->jobs, options->max_default_jobs);
    self->last = add_stages(self, warnings);
    return self;
}

void resolver_close(struct resolver *resolver)
{
    if (!resolver)
        return;
    if (resolver->last)
        remove_stages(resolver);
    stacks_destroy(resolver->stacks);
    source_close(resolver->source);
    free(resolver);
}

static void count_thread_time(struct resolver_summary *summary, const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    summary->time_in_state[resolved->state] += sample->period;
    summary->unseen_time += resolved->unwound->end == END_NOT_RECORDED ? sample->period : 0;
    summary->last_time = MAX(summary->last_time, sample->time + sample->period);
}

static void count(struct resolver_summary *summary, const struct resolved_sample *resolved)
{
    const bool is_sum = UNLIKELY(resolved->sample->event->wait_role == WAIT_ROLE_WHOLE) &&
                        off_cpu_sample_is_sum(resolved->sample);
    const uint64_t time = is_sum ? summary->last_time : resolved->sample->time;
    summary->first_time = summary->samples++ ? MIN(summary->first_time, time) : time;
    summary->last_time = MAX(summary->last_time, time);
    summary->ends[resolved->unwound->end]++;
    summary->with_gap += resolved->unwound->has_gap;
    if (UNLIKELY(resolved->sample->event->wait_role == WAIT_ROLE_THREAD_TIME))
        count_thread_time(summary, resolved);
}

enum pulled resolver_pull(struct resolver *resolver, struct resolved_sample *sample, struct error *error)
{
    enum pulled pulled;
    sample->state = THREAD_RUNNING;
    sample->is_sum = false;
    do
        pulled = stage_pull(resolver->last, sample, error);
    while (pulled == PULLED_BARRIER);
    if (pulled == PULLED_SAMPLE) {
        sample->stack = stacks_intern(resolver->stacks, sample->unwound, sample->fingerprint);
        count(&resolver->summary, sample);
        /* Not for a caller that counts, whose result the stacks are. */
        if (UNLIKELY(sample->stack == STACKS_PER_RENEWAL) &&
            resolver->options->frames == FRAMES_OF_EVERY_SAMPLE)
            source_hasten_renewal(resolver->source);
    } else if (pulled == PULLED_END || pulled == PULLED_FAILED) {
        remove_stages(resolver);
    }
    return pulled;
}

void resolver_hasten_renewal(struct resolver *resolver)
{
    source_hasten_renewal(resolver->source);
}

void resolver_renew(struct resolver *resolver)
{
    workers_forget(resolver->workers);
    stacks_clear(resolver->stacks);
    if (resolver->options->renews_binaries)
        source_forget(resolver->source);
    else
        source_renew(resolver->source);
}

struct resolver_progress resolver_progress(const struct resolver *resolver)
{
    const struct reader_totals totals = reader_totals(source_reader(resolver->source));
    return (struct resolver_progress){totals.bytes_read, totals.bytes};
}

const struct container *resolver_container(const struct resolver *resolver)
{
    return reader_container(source_reader(resolver->source));
}

const struct recording *resolver_recording(const struct resolver *resolver)
{
    return reader_recording(source_reader(resolver->source));
}

const struct resolver_summary *resolver_summary(const struct resolver *resolver)
{
    return &resolver->summary;
}

const struct stacks *resolver_stacks(const struct resolver *resolver)
{
    return resolver->stacks;
}

struct binary_set *resolver_binaries(const struct resolver *resolver)
{
    return source_binaries(resolver->source);
}
