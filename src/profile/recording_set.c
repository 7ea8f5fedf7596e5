#include "profile/recording_set.h"

static bool has_counted_event(const struct store_recording *recording, const bool *is_counted)
{
    for (uint32_t i = 0; i < recording->event_count; i++) {
        if (is_counted[recording->events[i]])
            return true;
    }
    return false;
}

/* The store keeps one copy of each text. */
static void keep_if_common(const char **common, const char *text)
{
    if (*common != text)
        *common = NULL;
}

static void merge_description(struct store_recording *common, const struct store_recording *other)
{
    keep_if_common(&common->hostname, other->hostname);
    keep_if_common(&common->machine_name, other->machine_name);
    keep_if_common(&common->kernel_release, other->kernel_release);
    keep_if_common(&common->command_line, other->command_line);
    common->dating = MIN(common->dating, other->dating);
    struct resolver_summary *sum = &common->summary;
    sum->sample_records += other->summary.sample_records;
    sum->lost = add_weights(sum->lost, other->summary.lost);
    sum->arch = sum->arch == other->summary.arch ? sum->arch : ARCH_UNKNOWN;
    sum->unseen_time = add_weights(sum->unseen_time, other->summary.unseen_time);
    for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
        sum->time_in_state[state] =
            add_weights(sum->time_in_state[state], other->summary.time_in_state[state]);
    sum->is_cut |= other->summary.is_cut;
}

static enum axis choose_axis(const struct store *store, uint32_t first, uint32_t end)
{
    if (end - first < 2)
        return AXIS_AS_RECORDED;
    struct store_recording common = store_recording(store, first);
    for (uint32_t i = first + 1; i < end; i++) {
        const struct store_recording other = store_recording(store, i);
        merge_description(&common, &other);
    }
    return common.dating == DATE_RECORDED ? AXIS_TIME_OF_DAY
           : common.hostname              ? AXIS_AS_RECORDED
                                          : AXIS_FROM_ZERO;
}

static uint64_t start_of(const struct store_recording *recording)
{
    return MIN(recording->summary.start_time, recording->summary.first_time);
}

uint64_t recording_set_shift(const struct tally *tally, const struct store_recording *recording)
{
    if (tally->axis == AXIS_AS_RECORDED)
        return 0;
    return tally->axis == AXIS_TIME_OF_DAY ? recording->date_offset : -start_of(recording);
}

static void measure_axis(struct tally *tally, uint32_t first, uint32_t end, const bool *is_counted)
{
    struct resolver_summary *sum = &tally->recording.summary;
    sum->start_time = sum->first_time = UINT64_MAX;
    sum->last_time = 0;
    uint64_t first_date = UINT64_MAX;
    for (uint32_t i = first; i < end; i++) {
        const struct store_recording part = store_recording(tally->store, i);
        if (!has_counted_event(&part, is_counted))
            continue;
        const uint64_t shift = recording_set_shift(tally, &part);
        sum->start_time = MIN(sum->start_time, start_of(&part) + shift);
        sum->first_time = MIN(sum->first_time, part.summary.first_time + shift);
        sum->last_time = MAX(sum->last_time, part.summary.last_time + shift);
        first_date = MIN(first_date, part.summary.first_time + part.date_offset);
    }
    sum->last_time = MAX(sum->last_time, sum->first_time);
    tally->recording.date_offset = first_date - sum->first_time;
}

void recording_set_summarize(struct tally *tally, const bool *is_counted)
{
    const uint32_t first = tally->query.first_recording;
    const uint32_t end = first + (tally->query.recording_count ? tally->query.recording_count
                                                               : store_recording_count(tally->store));
    for (uint32_t i = first; i < end; i++) {
        const struct store_recording part = store_recording(tally->store, i);
        if (end - first > 1 && !has_counted_event(&part, is_counted))
            array_push(&tally->recordings_left_out, part.name);
        else if (tally->recording_count++)
            merge_description(&tally->recording, &part);
        else
            tally->recording = part;
    }
    tally->axis = choose_axis(tally->store, first, end);
    if (end - first > 1 && tally->recording_count)
        measure_axis(tally, first, end, is_counted);
    if (tally->recording_count > 1)
        tally->recording.name = tally->set_name = format_string("%u recordings", tally->recording_count);
    tally->summary = tally->recording.summary;
}
