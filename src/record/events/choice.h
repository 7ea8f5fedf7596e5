/* One event that the user chose, in the kernel's numbers. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    EVENT_NAME_SIZE = 160,
    PMU_NAME_SIZE = 64,
    MAX_EVENTS = 1024, /* every system call has two tracepoints */
    MAX_PRECISION = 3,
};

enum event_stacks {
    STACKS_AS_OTHERS,
    STACKS_FRAME_POINTERS,
    STACKS_NONE,
};

struct event_modifiers {
    bool user, kernel, hypervisor; /* none means all, as far as the kernel allows */
    bool guest, host, not_idle, pinned, exclusive;
    bool reads_group;          /* only the group's leader samples, and reads the others' counts */
    bool takes_less_precision; /* :P asks for the most that the counter has */
    uint8_t precision;         /* the number of :p */
};

struct event_choice {
    char name[EVENT_NAME_SIZE];       /* without modifiers */
    bool is_renamed;                  /* by the term name=, so none are appended */
    char pmu[PMU_NAME_SIZE];          /* empty unless it was found in sysfs */
    char tracepoint[EVENT_NAME_SIZE]; /* its folder among tracefs's events, or empty */
    uint32_t type, breakpoint_type;
    uint64_t config, config1, config2;
    struct event_modifiers modifiers;

    /* From its terms; zero where the options decide. */
    uint64_t frequency, period;
    uint16_t max_stack;
    enum event_stacks stacks;

    const char *filter; /* of a tracepoint, or null */
    bool excludes_recorder;

    size_t group_size; /* in the first event of {...} */
    bool is_member;    /* in the others, which follow it */
};

typedef ARRAY(struct event_choice) event_choices;

/* For listing events. `other_name` may be null. */
typedef void event_visitor(void *context, const char *name, const char *other_name,
                           const struct event_choice *choice);
