/* Knows from switch records which threads are blocked, and looks at those whose wait has no stack yet. */
#pragma once

#include "record/waits/look.h"

#include <time.h>

struct lookout_options {
    clockid_t clock; /* of the records */
    size_t stack_size;
    /* For a recording whose beginning may be cut off: a thread that stays blocked is looked at again. */
    bool repeats;
};

struct lookout *lookout_create(struct lookout_options options);
void lookout_destroy(struct lookout *lookout);

enum thread_news {
    NEWS_BLOCKED,
    NEWS_RESUMED,     /* at time zero, if it is only known to exist */
    NEWS_STACK_TAKEN, /* by the kernel, as the thread left the processor */
    NEWS_EXITED,
};

/* Within one pass over the ring buffers, news may come in any order. */
void lookout_note(struct lookout *lookout, enum thread_news news, uint32_t pid, uint32_t tid, uint64_t time);
/* Switch records begin, or some are missing: nothing is known of any thread. */
void lookout_start_over(struct lookout *lookout);

struct sighting {
    uint32_t pid, tid;
    uint64_t time;
    enum look_result result; /* LOOK_NOT_BLOCKED only for a thread that has made no switch yet */
    bool is_starved;         /* such a one has not run since it was first found so */
    struct look look;
};

/* After each pass over the rings, first this: the next of the last looks whose thread lay still during it,
 * valid until the next call. Null after the last. */
const struct sighting *lookout_take(struct lookout *lookout);
/* And then this: looks at up to `count` threads, those that have waited longest first, until `deadline`. */
void lookout_look(struct lookout *lookout, size_t count, uint64_t deadline);

/* Whether threads await a look, or looks the next pass. */
bool lookout_is_busy(const struct lookout *lookout);
/* Whether some have been neither seen nor heard of since it last started over. */
bool lookout_has_doubts(const struct lookout *lookout);
