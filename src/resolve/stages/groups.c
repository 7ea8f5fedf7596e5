#include "base/table.h"
#include "perfdata/events.h"
#include "resolve/stages/stages.h"

struct groups_stage {
    struct stage stage;
    struct stage *upstream;
    const struct recording *recording;
    struct table counter_values; /* the last of each counter, plus one */

    struct resolved_sample leader; /* `sample` is null unless one is being expanded */
    size_t next_counter;
    struct sample member;
};

/* How far a counter has moved since its last sample. An inherited one counts for each thread apart. */
static uint64_t advance_counter(struct groups_stage *self, uint64_t id, uint64_t value)
{
    const struct sample *leader = self->leader.sample;
    const uint64_t key = leader->event->is_inherited ? hash_u64(id) + (uint32_t)leader->tid : id;
    const uint64_t stored = table_get(&self->counter_values, key), last = stored ? stored - 1 : 0;
    table_put(&self->counter_values, key, MAX(value, value + 1));
    return value >= last ? value - last : value;
}

static bool next_member(struct groups_stage *self, struct resolved_sample *sample)
{
    for (uint64_t id, value; sample_counter(self->leader.sample, self->next_counter++, &id, &value);) {
        self->member.event = event_by_id(self->recording, id);
        if (self->member.event && (self->member.period = advance_counter(self, id, value))) {
            *sample = self->leader;
            sample->sample = &self->member;
            return true;
        }
    }
    self->leader.sample = NULL;
    return false;
}

static bool is_leader(const struct sample *sample)
{
    uint64_t id, value;
    return sample->counters.size && sample_counter(sample, 0, &id, &value);
}

static enum pulled pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    struct groups_stage *self = (struct groups_stage *)stage;
    while (!self->leader.sample || !next_member(self, sample)) {
        const enum pulled pulled = stage_pull(self->upstream, sample, error);
        if (pulled != PULLED_SAMPLE || !is_leader(sample->sample))
            return pulled;
        self->leader = *sample;
        self->member = *sample->sample;
        self->next_counter = 0;
    }
    return PULLED_SAMPLE;
}

static void destroy(struct stage *stage)
{
    table_deinit(&((struct groups_stage *)stage)->counter_values);
    free(stage);
}

struct stage *groups_stage_create(struct stage *upstream, const struct recording *recording)
{
    struct groups_stage *self = allocate(1, sizeof *self);
    *self = (struct groups_stage){.stage = {pull, destroy}, .upstream = upstream, .recording = recording};
    return &self->stage;
}
