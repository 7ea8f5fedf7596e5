/* A site is an address in a binary at which a frame can stand, with all that has been worked out about it. */
#pragma once

#include "unwind/analysis/instruction_set.h"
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
    ROLE_FUNCTION_START, /* as the return address that makecontext() or Go plants at a root */
    ROLE_NONE,
    ROLE_THREAD_FORK, /* of an interrupted site: the root, if a system call has just returned zero */
};

/* What the kernel's walk of frame pointers makes of a function at a site. */
enum record_state {
    RECORD_UNEXAMINED,
    RECORD_UNKNOWN,            /* its code is not at hand */
    RECORD_LINKED,             /* the chain's next entry is its caller */
    RECORD_CALLER_IN_LR,       /* the chain skips its caller, which is in the link register */
    RECORD_CALLER_MAYBE_IN_LR, /* unless the function has made a call since it saved that register */
    RECORD_CALLER_LOST,
    RECORD_ROOT,
};

struct offset_range {
    uint64_t first, last;
};

struct site {
    struct binary *binary;
    uint64_t offset;
    uint8_t confidences[MAX_CANDIDATES];
    uint8_t rule_count;
    bool has_rules;
    bool is_plain;             /* it has one rule, which is trusted if it gives a plausible caller */
    bool is_calling, is_thumb; /* `is_thumb` is known only of a calling site */
    uint8_t role;              /* enum site_role */
    uint8_t record_state;      /* enum record_state */
    bool spoils_frame_pointer; /* while not linked, it may have put something else there */
    uint16_t
        signal_distance; /* to the end of a system call with which it goes on to signal itself; else zero */
    bool starts_thread;  /* it calls main() or a thread's function */
    bool may_have_rewritten; /* see `rewriter_start`: its record may be the handler's by now */
    uint64_t callee;         /* the offset that its call leads to, unless by a pointer or a stub */
    const struct rule *rules[MAX_CANDIDATES]; /* a step reads nothing after the first: keep it all close */
    const struct architecture *architecture;
    /* In a function of the C++ runtime that overwrites its own return address to reach a handler: the offset
     * of its start, to which a true caller's call leads. Else zero. */
    uint64_t rewriter_start;
    int32_t record_height; /* for record_height(), plus one; zero until it asks */
    struct site *second_opinion;
    /* For deduce_skipped_caller(); zero until it asks. */
    uint64_t function_start;
    const struct call_list *calls_of_callee;
    struct offset_range reach; /* for call_may_lead_to(), likewise */
};

/* Adds a rule unless one agrees with it already; agreement raises that one's confidence. */
void candidates_add(struct candidates *candidates, const struct rule *rule, enum confidence confidence);

/* A site in a file: its code, and its place there. The code is empty where only a debug file is at hand. */
struct site_code {
    struct code code;
    struct position at; /* of an interrupted site on 32-bit ARM, the instruction set is not known */
    uint64_t blamed;    /* within the instruction that the frame is executing */
};

/* False if the site cannot be placed in a file of its architecture. */
bool site_locate(const struct site *site, struct site_code *located);

struct readings site_readings(const struct site *site, const struct site_code *located);

/* The function that holds the site, by a table or else by a symbol. False unless it is called at `start`,
 * which the cold part of a function is not; `end` is set all the same. Both are zero if nothing is known. */
bool site_find_function(const struct site_code *located, uint64_t *start, uint64_t *end);
