/* A process whose mappings the caller gives. */
#pragma once

#include "library/session.h"
#include "process/address_space.h"
#include "unwind/architecture.h"

struct unspool_process {
    LIST_ENTRY(unspool_process) link;
    struct unspool *session;
    const struct architecture *architecture;
    int32_t pid;
    struct address_space *space; /* of executable memory alone */
    uint64_t end;                /* of that */
    struct binary *anonymous;    /* made on first need */
};
