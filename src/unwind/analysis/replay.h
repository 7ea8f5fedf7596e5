/* Finds the state at an address by running its function from the start. This serves where no return can be
 * reached, and it alone sees whether the frame pointer has been linked. */
#pragma once

#include "unwind/analysis/explorer.h"
#include "unwind/rule.h"

struct replay_query {
    struct position goal;
    bool is_return_address; /* the goal is then the call that ends there */
    uint64_t start;         /* of the function; zero to try what looks like a start, nearest first */
    bool doubts_start;      /* it may be that of a function's cold part */
    /* With a sure `start`: follow no path once it has linked the frame record, and answer with such a state
     * unless the goal is met before. */
    bool stops_when_linked;
    bool stops_at_call; /* any call will do for the goal */
};

struct replayed {
    /* PROVEN if the goal was reached without crossing a call, and LIKELY if otherwise. GUESS if it was not
     * reached: the state is then that at a computed jump, which may lead to it. */
    enum confidence confidence;
    bool is_function; /* the code at `start` behaves like one */
    uint64_t start;
    uint64_t
        rival_start; /* an earlier one that leads here too, if the call before `start` returns; else zero */
    struct machine machine;
};

void replay(struct explorer *explorer, const struct code *code, const struct replay_query *query,
            struct replayed *replayed);

bool replayed_rule(const struct replayed *replayed, const struct code *code, struct rule *rule);

/* The same through a frame pointer that is no part of a record, as gcc has in Thumb code. It may be just a
 * pointer to a local, but if the function calls alloca on other paths, only this rule holds. */
bool replayed_rule_by_pointer(const struct replayed *replayed, const struct code *code, struct rule *rule);

/* Whether the frame pointer points at this function's record, in the layout that the kernel follows. */
bool machine_is_linked(const struct machine *machine, const struct code *code);

static inline bool replayed_is_linked(const struct replayed *replayed, const struct code *code)
{
    return replayed->confidence != CONFIDENCE_NONE && machine_is_linked(&replayed->machine, code);
}
