/* A profile in a few words, for the closing line and the heads of reports and pictures. */
#pragma once

#include "base/buffer.h"
#include "profile/tally.h"

/* 1234567 as "1,234,567". */
void summary_append_count(struct buffer *out, uint64_t count);
/* "1 sample", "1,200 samples". */
void summary_append_samples(struct buffer *out, uint64_t count);
/* A weight in a unit as from tally_unit(): "1.25 s", "40,000 events". */
void summary_append_amount(struct buffer *out, const char *unit, uint64_t weight);
/* " of cpu-clock", " of cycles and cycles:u in 12 recordings" */
void summary_append_subject(struct buffer *out, const struct tally *tally);
/* "1,200 samples of cpu-clock, 1.20 s in all; 3 samples lost" */
void summary_append_totals(struct buffer *out, const struct tally *tally);
/* "12.5%". Rounding never turns some into none or all. */
void summary_append_share(struct buffer *out, uint64_t part, uint64_t whole);
/* "98.2% of stacks complete, 1.8% truncated" */
void summary_append_quality(struct buffer *out, const struct resolver_summary *summary);
/* How long threads were in each state, and how much of that has no stack. */
void summary_append_thread_time(struct buffer *out, const struct resolver_summary *summary);
/* The names of the events that the tally leaves out, with commas. */
void summary_append_other_events(struct buffer *out, const struct tally *tally);
/* That no sample passed the filter, and what the recording offers instead. */
void summary_append_refusal(struct buffer *out, const struct resolver *resolver,
                            const struct sample_filter *filter);

/* Zero for a whole of zero. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
