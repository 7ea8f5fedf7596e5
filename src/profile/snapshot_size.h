/* Which size of stack snapshot would have sufficed. A truncated stack does not tell how far it goes on, but a
 * complete one of the same thread shows where the stack begins. A zeroed estimator is empty. */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "resolve/resolver.h"

enum {
    MAX_SNAPSHOT_SIZE = 65528, /* a record's size has 16 bits */
};

struct snapshot_estimator {
    struct table tops;      /* from a thread and a region of memory: the highest root frame in it */
    struct interner depths; /* of struct cut_depth */
    ARRAY(uint64_t) counts; /* of samples, by depth */
    uint32_t recorded_size;
    bool is_unwound;
};

struct snapshot_advice {
    uint32_t recorded_size;
    uint32_t size;       /* to record with; zero if no larger one would complete a stack */
    uint64_t deepest;    /* bytes, of the stacks whose depth is known */
    uint64_t too_deep;   /* samples that no snapshot could hold */
    bool is_unwound;     /* the cut stacks came as finished chains */
    bool were_shortened; /* by an overloaded recorder: at the recorded size, they would have been complete */
    bool can_stitch;     /* a thread with cut stacks has complete ones too */
    bool is_guess;       /* the depth of many is not known */
};

void snapshot_estimator_add(struct snapshot_estimator *estimator, const struct resolved_sample *sample);
struct snapshot_advice snapshot_estimator_advise(const struct snapshot_estimator *estimator);
void snapshot_estimator_deinit(struct snapshot_estimator *estimator);
