/* To deliver an exception, the C++ runtime overwrites the registers that one of its functions has saved with
 * those of the handler's frame. A walk through that function must not mix the two stacks. */
#pragma once

#include "unwind/walk/step.h"

/* Whether `step`, out of a site with a `rewriter_start`, rests on a word that has been overwritten. */
bool step_is_overwritten(const struct walk *walk, size_t depth, struct site *site, const struct step *step);

/* 32-bit ARM: the frame has been edited, but it holds two copies of its return address, and one may be left.
 */
struct step leave_rewritten_frame(const struct walk *walk, size_t depth, const struct site *site,
                                  const struct step *refused);
