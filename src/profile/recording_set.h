/* Several recordings as one: what they have in common, and one time axis for them. For the tally alone. */
#pragma once

#include "profile/tally.h"

/* Sets what the tally says of recordings, for those that have samples of its events. `is_counted` is by the
 * number of an event. */
void recording_set_summarize(struct tally *tally, const bool *is_counted);

/* What to add to the times of a recording, to put them on the tally's axis. It may wrap around. */
uint64_t recording_set_shift(const struct tally *tally, const struct store_recording *recording);
