#include "record/capture/losses.h"

static void add_samples(struct losses *losses, struct stream *stream, uint64_t count,
                        const struct origin *origin)
{
    if (count)
        stream_add(stream, PERF_RECORD_LOST_SAMPLES, 0, (struct span){(const uint8_t *)&count, sizeof count},
                   origin);
    losses->samples += count;
}

static void add_lost_record(struct stream *stream, uint64_t id, uint64_t count, const struct origin *origin)
{
    const uint64_t fields[] = {id, count};
    stream_add(stream, PERF_RECORD_LOST, 0, (struct span){(const uint8_t *)fields, sizeof fields}, origin);
}

static void add_other_records(struct losses *losses, struct stream *stream, uint64_t count,
                              const struct origin *origin)
{
    add_lost_record(stream, LOST_ID_OF_NO_SAMPLES, count, origin);
    losses->other_records += count;
}

/* What the counters have lost since they were last asked. */
static struct counters_lost count_anew(struct losses *losses, const struct counters *counters)
{
    const struct counters_lost before = losses->in_rings, now = counters_lost(counters);
    losses->in_rings = (struct counters_lost){MAX(now.samples, before.samples),
                                              MAX(now.other_records, before.other_records)};
    losses->is_counted = true;
    return (struct counters_lost){losses->in_rings.samples - before.samples,
                                  losses->in_rings.other_records - before.other_records};
}

void losses_add_reported(struct losses *losses, struct stream *stream, const struct counters *counters,
                         uint64_t count, const struct origin *origin)
{
    if (!counters_count_losses(counters)) { /* nearly all will be samples */
        add_lost_record(stream, recorded_id(0), count, origin);
        losses->samples += count;
        return;
    }
    const struct counters_lost lost =
        losses->is_counted ? (struct counters_lost){0} : count_anew(losses, counters);
    add_samples(losses, stream, lost.samples, origin);
    /* The counters are ahead of the rings, so what was lost here may have been counted before. */
    if (losses->in_rings.other_records)
        add_other_records(losses, stream, lost.other_records, origin);
}

void losses_add_dropped(struct losses *losses, struct stream *stream, const struct backlog_losses *dropped)
{
    const struct origin origin = {.time = dropped->time};
    add_samples(losses, stream, dropped->samples, &origin);
    if (dropped->other_records)
        add_other_records(losses, stream, dropped->other_records, &origin);
    losses->in_backlog += dropped->samples + dropped->other_records;
    losses->cut_snapshots += dropped->cut_snapshots;
}

void losses_add_unreported(struct losses *losses, struct stream *stream, const struct counters *counters,
                           uint64_t time)
{
    const struct counters_lost lost = count_anew(losses, counters);
    const struct origin origin = {.time = MAX(time, 1)};
    add_samples(losses, stream, lost.samples, &origin);
    if (lost.other_records)
        add_other_records(losses, stream, lost.other_records, &origin);
}
