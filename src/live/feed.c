#include "live/feed.h"

#include "base/clock.h"

/* Past any of these bounds, the resolver and the names start afresh. */
enum {
    MAX_STACKS = 50000,
    MAX_STACK_FRAMES = 2000000,
    MAX_AGE = 600000, /* milliseconds: an open file keeps its space and its file system in use */
    /* The same while generated code lacks names, which its runtime may have written by now. It doubles. */
    FIRST_RETRY_AGE = 2000,
    LAST_RETRY_AGE = 64000,
};

struct feed {
    struct resolver_options options;
    struct symbol_options naming;
    struct warnings *warnings;
    struct resolver *resolver;
    struct names *names;

    struct slice slice;
    ARRAY(uint32_t) copies; /* by the names' number of a frame: the slice's, plus one */
    ARRAY(uint32_t) frames;
    uint64_t lost, slice_start; /* the first: before this slice */

    struct epoch {
        uint64_t start;
        size_t stacks, stack_frames;
        bool lacks_generated_names;
    } epoch;
    uint64_t retry_age;
};

static void begin_epoch(struct feed *feed)
{
    feed->names = names_create(feed->resolver, &feed->naming, feed->warnings);
    feed->copies.count = 0;
    feed->epoch = (struct epoch){.start = clock_milliseconds()};
}

struct feed *feed_open(const struct resolver_options *options, const struct symbol_options *names,
                       struct warnings *warnings, struct error *error)
{
    struct feed *feed = allocate(1, sizeof *feed);
    *feed = (struct feed){
        .options = *options, .naming = *names, .warnings = warnings, .retry_age = FIRST_RETRY_AGE};
    feed->options.with_pauses = feed->options.with_progress = true;
    feed->options.with_renewals = feed->options.renews_binaries = true;
    feed->options.frames = FRAMES_OF_EACH_STACK;
    feed->options.keeps_groups = true;
    feed->options.max_default_jobs = 1; /* it shares the machine with what it watches */
    feed->resolver = resolver_open(&feed->options, warnings, error);
    if (!feed->resolver) {
        free(feed);
        return NULL;
    }
    begin_epoch(feed);
    feed->slice_start = feed->epoch.start;
    return feed;
}

void feed_close(struct feed *feed)
{
    if (!feed)
        return;
    names_destroy(feed->names);
    resolver_close(feed->resolver);
    slice_deinit(&feed->slice);
    array_deinit(&feed->copies);
    array_deinit(&feed->frames);
    free(feed);
}

static uint32_t copy_thread(struct feed *feed, const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    const struct event *event = event_on_any_core(sample->event);
    struct slice_thread thread;
    memset(&thread, 0, sizeof thread);
    thread.thread.comm = resolved->task->comm;
    thread.thread.host = resolver_recording(feed->resolver)->hostname;
    thread.thread.pid = sample->pid;
    thread.thread.tid = sample->tid;
    thread.thread.cpu = sample->cpu;
    thread.event_name = event->name;
    thread.event = (uint32_t)event->index;
    thread.has_call_graphs = event_has_call_graphs(event);
    return slice_copy_thread(&feed->slice, &thread);
}

static struct frame_numbers copy_frames(struct feed *feed, struct frame_numbers named)
{
    array_extend(&feed->copies, (size_t)names_frame_count(feed->names));
    array_extend(&feed->frames, named.count);
    for (size_t i = 0; i < named.count; i++) {
        uint32_t *copy = &feed->copies.items[named.items[i]];
        if (!*copy) {
            const struct named_frame *frame = names_frame(feed->names, named.items[i]);
            feed->epoch.lacks_generated_names |= frame->origin == ORIGIN_JIT && !frame->has_name;
            *copy = slice_copy_frame(&feed->slice, frame) + 1;
        }
        feed->frames.items[i] = *copy - 1;
    }
    return (struct frame_numbers){feed->frames.items, named.count};
}

static void add_sample(struct feed *feed, const struct resolved_sample *resolved)
{
    const struct stack stack = stacks_get(resolver_stacks(feed->resolver), resolved->stack);
    if (resolved->stack >= feed->epoch.stacks) {
        feed->epoch.stacks = (size_t)resolved->stack + 1;
        feed->epoch.stack_frames += stack.depth;
    }
    const struct named_stack named = {names_of_places(feed->names, stack), stack.depth, stack.end};
    const struct slice_stack added = {
        .thread = copy_thread(feed, resolved),
        .quality = {.end = stack.end, .has_gap = resolved->unwound->has_gap},
        .frames = copy_frames(feed, names_of_stack(feed->names, resolved->sample->event, named)),
        .weight = resolved->sample->period,
        .samples = 1};
    slice_add(&feed->slice, &added);
}

/* Returns the first thing that is no sample. */
static enum pulled add_samples(struct feed *feed, struct error *error)
{
    struct resolved_sample sample;
    enum pulled pulled;
    while ((pulled = resolver_pull(feed->resolver, &sample, error)) == PULLED_SAMPLE)
        add_sample(feed, &sample);
    return pulled;
}

static bool is_epoch_over(const struct feed *feed)
{
    const struct epoch *epoch = &feed->epoch;
    return epoch->stacks > MAX_STACKS || epoch->stack_frames > MAX_STACK_FRAMES ||
           clock_milliseconds() - epoch->start > (epoch->lacks_generated_names ? feed->retry_age : MAX_AGE);
}

static void renew(struct feed *feed)
{
    if (feed->epoch.lacks_generated_names)
        feed->retry_age = MIN(2 * feed->retry_age, (uint64_t)LAST_RETRY_AGE);
    names_destroy(feed->names);
    resolver_renew(feed->resolver);
    begin_epoch(feed);
}

enum feed_state feed_read(struct feed *feed, struct error *error)
{
    const enum pulled pulled = add_samples(feed, error);
    if (pulled == PULLED_RENEWAL)
        renew(feed);
    else if (pulled != PULLED_PROGRESS)
        return pulled == PULLED_PAUSE ? FEED_WAITS : pulled == PULLED_END ? FEED_ENDED : FEED_FAILED;
    else if (is_epoch_over(feed))
        resolver_hasten_renewal(feed->resolver);
    return FEED_HAS_MORE;
}

struct slice feed_take_slice(struct feed *feed)
{
    struct slice slice = feed->slice;
    const uint64_t lost = resolver_summary(feed->resolver)->lost, now = clock_milliseconds();
    slice.lost = lost - feed->lost;
    slice.milliseconds = MAX(now - feed->slice_start, (uint64_t)1);
    feed->lost = lost;
    feed->slice_start = now;
    feed->slice = (struct slice){0};
    feed->copies.count = 0;
    return slice;
}

const struct resolver *feed_resolver(const struct feed *feed)
{
    return feed->resolver;
}
