/* Where a site has several rules, or a doubtful one, the rest of the stack decides. */
#pragma once

#include "unwind/walk/step.h"

/* How a walk fares that takes a step. */
enum outlook {
    OUTLOOK_REFUTED,
    OUTLOOK_OPEN, /* it ends for lack of something, before it has gone far */
    OUTLOOK_SOUND,
    OUTLOOK_WHOLE, /* it reaches the root, or the end of the trial */
};

enum outlook run_trial(const struct walk *walk, size_t depth, struct step step);

/* The step that the site's rules agree on, or that its trials favour. */
struct step choose_step(const struct walk *walk, size_t depth, const struct site *site);
