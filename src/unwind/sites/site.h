/* A site is an address in a module at which a frame can stand, with all that has been worked out about it. */
#pragma once

#include "base/arena.h"
#include "unwind/analysis/explorer.h"
#include "unwind/rule.h"

enum {
    MAX_CANDIDATES = 4,
};

/* The rules that may hold at a site, likeliest first. Where there are several, the stack decides. */
struct candidates {
    size_t count;
    struct rule rules[MAX_CANDIDATES];
    enum confidence confidences[MAX_CANDIDATES];
};

/* What the address is, if taken as a return address. */
enum site_role {
    ROLE_UNCHECKED, /* its code is not at hand */
    ROLE_AFTER_CALL,
    ROLE_SIGNAL_RETURN,  /* a signal trampoline; also where a frame was interrupted within one */
    ROLE_SENTINEL,       /* no call leads to it: a runtime puts it on a new stack, below the first frame */
    ROLE_FUNCTION_START, /* either a sentinel, or just a pointer to a function */
    ROLE_NONE,
};

/* What the kernel's walk of frame pointers makes of a function at a site. */
enum record_state {
    RECORD_UNKNOWN,            /* its code is not at hand */
    RECORD_LINKED,             /* the chain's next entry is its caller */
    RECORD_CALLER_IN_LR,       /* the chain skips its caller, which is in the link register */
    RECORD_CALLER_MAYBE_IN_LR, /* unless the function has made a call since it saved that register */
    RECORD_CALLER_LOST,
    RECORD_OVERWRITTEN, /* the chain's next entry comes from its record, which may be another frame's by now
                         */
    RECORD_DOUBLED, /* the chain's next entry comes from a spare record, and the one after it is its caller */
    RECORD_SWITCHED, /* the chain does not lead to its callers, as when it has left them on another stack */
    RECORD_ROOT,
};

struct site {
    struct module *module;
    uint64_t offset;
    bool is_calling;
    uint8_t isa_bit; /* of its return address; not known of an interrupted site */
    uint8_t role;    /* enum site_role */
    bool is_watched; /* the runtimes check each step out of it */

    bool has_record_state;
    uint8_t record_state;        /* enum record_state */
    bool clobbers_frame_pointer; /* while not linked, it may have put something else there */
    bool interrupts_caller;      /* its record holds the address of an interrupted instruction */
    bool is_on_other_stack;      /* than its record, so that arm64 kernels may refuse to go on */
    bool starts_thread;          /* it calls main() or a thread's function, so a chain may end here */
    bool may_omit_record;        /* it has none if the task's `omits_generated_records` is set */

    bool has_rules;
    bool is_plain; /* it has one rule, which is trusted if it gives a plausible caller */
    uint8_t rule_count;
    uint8_t confidences[MAX_CANDIDATES];
    const struct rule *rules[MAX_CANDIDATES]; /* a step reads nothing after the first: keep it all close */

    uint64_t callee; /* the offset that its call leads to, unless by a pointer or a stub */
    const struct architecture *architecture;
    struct site_note *notes;
};

/* A note holds whatever else is learnt about a site. Its `key` is the address of any object of its owner's.
 */
void *site_add_note(struct arena *arena, struct site *site, const void *key, size_t size); /* zeroed */
void *site_find_note(const struct site *site, const void *key);                            /* or null */

/* Adds a rule unless one agrees with it already; agreement raises that one's confidence. */
void candidates_add(struct candidates *candidates, const struct rule *rule, enum confidence confidence);

/* A site in a file: its code, and its place there. The code is empty where only a debug file is at hand. */
struct site_code {
    struct code code;
    struct position at; /* of an interrupted site, the instruction set is only the default one */
    uint64_t blamed;    /* within the instruction that the frame is executing */
};

/* False if the site cannot be placed in a file of its architecture. */
bool site_locate(const struct site *site, struct site_code *located);

/* A located site, with the means to work on it. */
struct site_context {
    struct site *site;
    const struct site_code *located;
    struct explorer *explorer;
    struct arena *arena; /* lasts as long as the site */
};

struct isa_candidates site_isa_candidates(const struct site *site, const struct site_code *located);

/* The function that holds the site, by a table or else by a symbol. False unless it is called at `start`,
 * which the cold part of a function is not; `end` is set all the same. Both are zero if nothing is known. */
bool site_find_function(const struct site_code *located, uint64_t *start, uint64_t *end);
