/* Events by the names that perf gives them. */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum {
    EVENT_NAME_SIZE = 48
};

struct event_choice {
    char name[EVENT_NAME_SIZE]; /* without modifiers */
    uint32_t type;
    uint64_t config;
    bool user, kernel; /* asked for with :u and :k. Neither means both, as far as the kernel allows. */
    uint8_t precision; /* the number of :p */
    bool takes_less_precision; /* :P asks for the most that the counter has */
};

/* "cycles", "L1-dcache-load-misses:u" or, by its number, "r11:k". */
bool event_choice_parse(struct span text, struct event_choice *choice, struct error *error);
