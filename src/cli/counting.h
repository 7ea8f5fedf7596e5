/* The course of every command that adds samples up: read, count, name, write, conclude. */
#pragma once

#include "cli/command.h"
#include "profile/tally.h"

struct counting {
    /* A failed write is left in the sink. */
    void (*write)(const struct tally *tally, struct names *names, const void *options, struct sink *sink);
    const void *options;
    bool by_thread, by_cpu, by_host, by_address, with_times; /* for the store */
    bool by_state;                                           /* for the query */
    bool is_binary;
    bool uses_pager;
};

enum exit_status counting_run(const struct invocation *invocation, const struct counting *counting);
