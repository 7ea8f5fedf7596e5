/* What the two halves of a profile share: profile.c owns its parts, run.c moves samples through them. */
#pragma once

#include "archive/unpacked.h"
#include "perfdata/reader.h"
#include "process/machine.h"
#include "profile/profile.h"

struct profile {
    const struct profile_options *options;
    struct warnings *warnings;
    struct unpacked *unpacked;
    struct binary_set *binaries;
    struct reader *reader;
    struct machine *machine;
    struct stacks *stacks;
    struct profile_summary summary;
    pause_handler *on_pause;
    record_handler *on_record;
};
