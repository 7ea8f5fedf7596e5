/* The kernel's ring buffers, one for each processor. Every event on a processor writes to its ring. */
#pragma once

#include "base/buffer.h"
#include "record/sampling/plan.h"

/* In milliseconds. The rings are drained often at first, to meet even a short command while /proc still shows
 * it. */
enum {
    FIRST_DRAIN_GAP = 5,
    DRAIN_GAP = 100,
};

struct ring {
    /* Of an idle event on the recorder itself: unlike the recorded threads, it cannot end early. It is
     * readable when the ring is due to be drained. */
    int descriptor;
    struct planned_cpu cpu;
    struct perf_event_mmap_page *control;
    struct span data;
};

struct rings {
    ARRAY(struct ring) each;
    size_t size;      /* of a sampled processor's */
    bool is_shrunk;   /* to fit the limit on locked memory */
    bool fell_behind; /* one was found more than half full */
    struct buffer joined;
};

/* A `size` of zero is chosen to suit the plan. `rings` needs rings_deinit() whatever the result. */
bool rings_init(struct rings *rings, const struct plan *plan, size_t size, struct error *error);
void rings_deinit(struct rings *rings);

/* `record` starts with its header, and lasts until the handler returns. False leaves it in its ring, with
 * all that follows it there. */
typedef bool record_handler(void *context, size_t ring_index, struct span record);

/* Hands over, ring by ring, what has been written so far. False if that was nothing. */
bool rings_drain(struct rings *rings, record_handler *handler, void *context);
/* Whether none is more than half full. */
bool rings_have_slack(const struct rings *rings);
