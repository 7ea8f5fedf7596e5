#include "perfdata/events.h"
#include "resolve/stages/stages.h"
#include "resolve/waits/schedule.h"
#include "resolve/waits/weights.h"

enum {
    SECOND = 1000000000,
    THREAD_TIME_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
    SLACK_OF_FREQUENCY = 4, /* the kernel keeps a counter's frequency only on average */
};

struct waits_stage {
    struct stage stage;
    struct stage *upstream;
    struct waits_options options;

    bool is_planned, gives_running;
    bool follows_switches;             /* otherwise the waits are those that perf's BPF program measured */
    const struct event *running_event; /* the one whose samples show where threads ran; may be null */
    uint64_t last_time;
    bool has_sums;

    struct held_stacks stacks;
    const struct held_stack *unseen[THREAD_STATE_COUNT];
    struct schedule *schedule;
    struct weights weights;
    size_t next_ready;
    bool is_draining;
    enum pulled delayed; /* what follows once all is out */

    struct sample sample;
    struct task_view task;
};

static bool advances_with_time(const struct event *event)
{
    const uint32_t generic = (uint32_t)event->config; /* the upper half names a kind of core */
    return (event_is_clock(event) && !event->wait_role) ||
           (event->type == PERF_TYPE_HARDWARE &&
            (generic == PERF_COUNT_HW_CPU_CYCLES || generic == PERF_COUNT_HW_REF_CPU_CYCLES));
}

/* The usual running time between two samples; zero if that is not known. */
static uint64_t time_per_sample(const struct event *event)
{
    return event->frequency ? SECOND / event->frequency : event_is_clock(event) ? event->fixed_period : 0;
}

static void choose_running_event(struct waits_stage *self)
{
    const struct recording *recording = self->options.recording;
    array_for_each (each, &recording->events) {
        const struct event *event = *each;
        if (!advances_with_time(event))
            continue;
        const bool sees_all = !event_has_flag(recording, event, FLAG_EXCLUDE_KERNEL) &&
                              !event_has_flag(recording, event, FLAG_EXCLUDE_USER);
        const uint64_t limit = time_per_sample(event) * (event_is_clock(event) ? 1 : SLACK_OF_FREQUENCY);
        self->weights.running_limit = sees_all || !limit ? UINT64_MAX : limit;
        self->running_event = event;
        return;
    }
}

static void describe_events(struct waits_stage *self)
{
    for (uint32_t is_wait = 0; is_wait < 2; is_wait++)
        self->options.events[is_wait] =
            (struct event){.index = (uint32_t)self->options.recording->events.count + is_wait,
                           .name = is_wait ? "off-cpu" : "wall",
                           .sample_type = THREAD_TIME_FIELDS,
                           .wait_role = WAIT_ROLE_THREAD_TIME};
}

/* By its first sample, even a pipe has described its events. */
static bool plan(struct waits_stage *self, struct error *error)
{
    const struct recording *recording = self->options.recording;
    const bool samples_switches = recording_has_wait_role(recording, WAIT_ROLE_SWITCH);
    const enum waits_wanted wanted = self->options.resolving->waits;
    if (wanted && !recording_has_waits(recording))
        return fail(error, "%s has no waits: %s", recording->name,
                    samples_switches ? "it tells where threads left the processor, but not for how long; add "
                                       "--switch-events when recording"
                                     : "record with 'unspool record --off-cpu'");
    self->follows_switches = recording_has_switch_records(recording) &&
                             (samples_switches || !recording_has_wait_role(recording, WAIT_ROLE_WHOLE));
    choose_running_event(self);
    const bool measures_running =
        self->follows_switches ||
        (recording_has_waits(recording) && self->running_event && time_per_sample(self->running_event));
    if (wanted == WAITS_AND_RUNNING && !measures_running)
        return fail(error, "%s tells how long threads slept, but not how long they ran: use --weight off-cpu",
                    recording->name);
    self->gives_running =
        measures_running && (wanted == WAITS_AND_RUNNING || self->options.resolving->adds_waits);
    describe_events(self);
    self->is_planned = true;
    return true;
}

static bool shows_running(const struct waits_stage *self, const struct event *event)
{
    return self->gives_running && self->running_event &&
           event_on_any_core(event) == event_on_any_core(self->running_event);
}

/* Without switch records, each sample has to say for itself how much time it stands for. */
static void add_measured(struct waits_stage *self, const struct resolved_sample *resolved,
                         enum thread_state state)
{
    const struct sample *sample = resolved->sample;
    const bool is_wait = state != THREAD_RUNNING, is_sum = is_wait && off_cpu_sample_is_sum(sample);
    const uint64_t weight =
        is_wait || event_is_clock(sample->event) ? sample->period : time_per_sample(self->running_event);
    self->has_sums |= is_sum;
    if (is_sum && self->options.resolving->filter.times.count)
        return;
    const uint64_t end = is_sum || !sample->time ? MAX(self->last_time, weight) : sample->time;
    const struct interval interval = {
        .start = end - MIN(weight, end),
        .end = end,
        .stack = !is_wait || sample->ip
                     ? held_stacks_add(&self->stacks, resolved->unwound, sample->pid, state)
                     : NULL,
        .comm = resolved->task->comm,
        .pid = sample->pid,
        .tid = sample->tid,
        .cpu = is_wait ? -1 : sample->cpu,
        .state = (uint8_t)state,
        .is_sum = is_sum,
    };
    if (sample->tid && weight)
        array_push(&self->weights.ready, interval);
}

static void note_sample(struct waits_stage *self, const struct resolved_sample *sample)
{
    const struct event *event = sample->sample->event;
    if (event->wait_role != WAIT_ROLE_WHOLE || !off_cpu_sample_is_sum(sample->sample))
        self->last_time = MAX(self->last_time, sample->sample->time);
    if (shows_running(self, event) && !self->follows_switches)
        add_measured(self, sample, THREAD_RUNNING);
    else if (event->wait_role == WAIT_ROLE_WHOLE && !self->follows_switches)
        add_measured(self, sample, THREAD_BLOCKED);
    else if (self->follows_switches && event->wait_role != WAIT_ROLE_WHOLE &&
             (event->wait_role || shows_running(self, event)))
        schedule_note_sample(self->schedule, sample);
}

static void note_record(struct waits_stage *self, const struct resolved_sample *resolved)
{
    struct thread_change change;
    if ((self->follows_switches || !self->is_planned) &&
        thread_change_decode(self->options.recording, resolved->record, &change))
        schedule_note_change(self->schedule, &change, resolved->task->comm);
}

static void weigh_due_intervals(struct waits_stage *self, bool hurries)
{
    for (struct interval interval; schedule_take(self->schedule, hurries, &interval);)
        if (interval.state != THREAD_RUNNING || self->gives_running)
            weights_add(&self->weights, &interval);
}

static void finish(struct waits_stage *self)
{
    if (self->follows_switches) {
        schedule_finish(self->schedule);
        weigh_due_intervals(self, true);
        weights_finish(&self->weights);
    }
    const char *name = self->options.recording->name;
    const uint64_t lost = self->follows_switches ? schedule_lost_time(self->schedule) : 0;
    if (lost)
        warnings_add(self->options.warnings,
                     "%s lacks some switch records: %.3f s of its threads' time are left out, since they may "
                     "have run or waited",
                     name, (double)lost / SECOND);
    if (self->has_sums && self->options.resolving->filter.times.count)
        warnings_add(self->options.warnings,
                     "%s has waits that perf added up without their times: --time leaves them out", name);
}

static enum pulled give_next(struct waits_stage *self, struct resolved_sample *sample)
{
    const struct interval *interval = &self->weights.ready.items[self->next_ready++];
    if (!interval->stack && !self->unseen[interval->state])
        self->unseen[interval->state] = held_stacks_add(&self->stacks, NULL, 0, interval->state);
    const struct held_stack *stack = interval->stack ? interval->stack : self->unseen[interval->state];
    self->sample = (struct sample){.event = &self->options.events[interval->state != THREAD_RUNNING],
                                   .pid = interval->pid,
                                   .tid = interval->tid,
                                   .cpu = interval->cpu,
                                   .time = interval->start,
                                   .period = interval->end - interval->start};
    self->task.comm = interval->comm;
    *sample = (struct resolved_sample){.sample = &self->sample,
                                       .task = &self->task,
                                       .unwound = &stack->unwound,
                                       .fingerprint = stack->fingerprint,
                                       .state = interval->state,
                                       .is_sum = interval->is_sum};
    return PULLED_SAMPLE;
}

static enum pulled take_in(struct waits_stage *self, struct resolved_sample *sample, struct error *error)
{
    const enum pulled pulled = stage_pull(self->upstream, sample, error);
    sample->state = THREAD_RUNNING;
    sample->is_sum = false;
    if (!self->is_planned && (pulled == PULLED_SAMPLE || pulled == PULLED_END) && !plan(self, error))
        return PULLED_FAILED;
    if (pulled == PULLED_SAMPLE)
        note_sample(self, sample);
    else if (pulled == PULLED_RECORD)
        note_record(self, sample);
    else if (pulled == PULLED_END)
        finish(self);
    if (self->follows_switches)
        weigh_due_intervals(self, pulled == PULLED_PAUSE);
    self->is_draining = pulled == PULLED_END || pulled == PULLED_PAUSE;
    self->delayed = pulled;
    return pulled;
}

static enum pulled pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    struct waits_stage *self = (struct waits_stage *)stage;
    while (self->next_ready == self->weights.ready.count) {
        self->next_ready = self->weights.ready.count = 0;
        if (self->is_draining) {
            self->is_draining = false;
            return self->delayed;
        }
        const enum pulled pulled = take_in(self, sample, error);
        if (pulled == PULLED_SAMPLE ? self->options.resolving->adds_waits
                                    : pulled != PULLED_RECORD && !self->is_draining)
            return pulled;
    }
    return give_next(self, sample);
}

static void destroy(struct stage *stage)
{
    struct waits_stage *self = (struct waits_stage *)stage;
    schedule_destroy(self->schedule);
    weights_deinit(&self->weights);
    held_stacks_deinit(&self->stacks);
    free(self);
}

struct stage *waits_stage_create(struct stage *upstream, struct waits_options options)
{
    struct waits_stage *self = allocate(1, sizeof *self);
    *self =
        (struct waits_stage){.stage = {pull, destroy},
                             .upstream = upstream,
                             .options = options,
                             .stacks = {.stacks = options.stacks,
                                        .keeps_frames = options.resolving->frames == FRAMES_OF_EVERY_SAMPLE}};
    self->schedule = schedule_create(&self->stacks);
    return &self->stage;
}
