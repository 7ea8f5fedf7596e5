/* Which snapshots stay in the recording: those whose stack a host might mend, within a budget. */
#pragma once

#include "process/finished/notes.h"

/* Earns `rate` bytes a second, and starts with as much as it can save. */
struct snapshot_budget {
    uint64_t rate, balance;
    uint64_t time; /* up to which it has earned */
};

struct snapshot_budget snapshot_budget_of(uint64_t rate);

/* What to keep of the snapshot from which `unwound` came. If that is less than it should be, for want of
 * budget or because the recorder `is_behind`, this sets `lacks_snapshot`. */
struct kept_snapshot choose_kept_snapshot(struct snapshot_budget *budget, const struct sample *sample,
                                          bool is_behind, struct unwound *unwound);
