/* What the two halves of a profile share: profile.c owns its parts, run.c moves samples through them. */
#pragma once

#include "archive/unpacked.h"
#include "perfdata/reader.h"
#include "process/task_table.h"
#include "resolve/resolver.h"

struct resolver {
    const struct resolver_options *options;
    struct warnings *warnings;
    struct unpacked *unpacked;
    struct binary_set *binaries;
    struct reader *reader;
    struct task_table *tasks;
    struct stacks *stacks;
    struct resolver_summary summary;
    pause_handler *on_pause;
    record_handler *on_record;
};
