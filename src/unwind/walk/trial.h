/* Where a site has several rules, or a doubtful one, the rest of the stack decides. */
#pragma once

#include "unwind/walk/step.h"

/* How a walk fares that takes a step. */
enum trial_score {
    TRIAL_REFUTED,
    TRIAL_OPEN, /* it ends for lack of something, before it has gone far */
    TRIAL_SOUND,
    TRIAL_WHOLE, /* it reaches the root, or the end of the trial */
};

enum trial_score run_trial(const struct snapshot_walk *walk, size_t depth, struct step step);

/* The step that the site's rules agree on, or that its trials favour. */
struct step choose_step(const struct snapshot_walk *walk, size_t depth, const struct site *site);
