/* The kernel's ring buffers, one for each processor. Every event on a processor writes to its ring. */
#pragma once

#include "base/buffer.h"
#include "record/sampling/plan.h"

#include <stdatomic.h>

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
    bool is_for_gears;
    uint32_t tapped_size; /* of the records that the tap has seen and the handler has not */
};

/* `record` starts with its header, and lasts until the handler returns. False leaves it in its ring, with
 * all that follows it there. */
typedef bool record_handler(void *context, size_t ring_index, struct span record);

/* Reads ahead of the handler, on the thread that drains. It is the first member of its owner's structure. */
struct ring_tap {
    /* Sees each record once. */
    void (*note)(struct ring_tap *tap, const struct ring *ring, struct span record);
    /* The ring has no room for even the smallest record. `last` is empty if that was so before. */
    void (*note_overflow)(struct ring_tap *tap, const struct ring *ring, struct span last);
    /* After each pass over the rings. */
    void (*act)(struct ring_tap *tap);
    struct buffer made_up; /* records of its own, which the handler has yet to take */
    atomic_int gap;        /* the most milliseconds that it wants between passes */
    /* A word, since gcc 12 cannot exchange a byte on RISC-V. */
    atomic_uint has_lost; /* any thread sets this when records other than samples were lost */
};

typedef ARRAY(struct ring) ring_list;

struct rings {
    ring_list each;
    /* Empty, or as many again: a burst of switches must not push out any other record. */
    ring_list for_gears;
    struct ring_tap *tap; /* may be null */
    size_t size;          /* of a sampled processor's */
    bool is_shrunk;       /* to fit the limit on locked memory */
    bool fell_behind;     /* one was found more than half full */
    struct buffer joined;
};

/* A `size` of zero is chosen to suit the plan. `rings` needs rings_deinit() whatever the result. */
bool rings_init(struct rings *rings, const struct plan *plan, size_t size, struct error *error);
void rings_deinit(struct rings *rings);

/* One of these descriptors is readable when a drain is due. */
size_t rings_descriptor_count(const struct rings *rings);
int rings_descriptor(const struct rings *rings, size_t index);
/* The milliseconds after which one is due anyway. */
int rings_gap(const struct rings *rings, int most);

/* Shows the tap what is new, and leaves it in the rings. Each drain begins with this. */
void rings_run_tap(struct rings *rings);
/* Hands over, ring by ring, what has been written so far. False if that was nothing. */
bool rings_drain(struct rings *rings, record_handler *handler, void *context);
/* Whether none is more than half full. */
bool rings_have_slack(const struct rings *rings);
