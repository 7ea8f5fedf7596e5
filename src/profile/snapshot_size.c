#include "profile/snapshot_size.h"

enum {
    REGION_BITS = 23, /* 8 MB, the usual limit of a stack: a top farther away belongs to another */
    SP_STEP = 256,
    SIZE_STEP = 4096,
    MAX_MAPPING_REACH = 1 << 20, /* the kernel merges neighbouring anonymous mappings */
    GUESS_ABOVE_PERCENT = 1,
};

struct cut_depth {
    uint64_t sp; /* rounded down */
    uint64_t tid;
    uint64_t mapping_end; /* zero if unknown */
};

static uint64_t region_key(uint64_t tid, uint64_t region)
{
    return hash_combine(hash_u64(tid), region);
}

static uint64_t sampled_sp(const struct unwound *unwound)
{
    for (size_t i = 0; i < unwound->count; i++)
        if (unwound->frames[i].sp)
            return unwound->frames[i].sp;
    return 0;
}

void snapshot_estimator_add(struct snapshot_estimator *estimator, const struct resolved_sample *sample)
{
    const struct unwound *unwound = sample->unwound;
    const uint64_t tid = (uint32_t)sample->sample->tid;
    if (unwound->end == END_ROOT && unwound->count) {
        const uint64_t top = unwound->frames[unwound->count - 1].sp,
                       key = region_key(tid, top >> REGION_BITS);
        if (top > table_get(&estimator->tops, key))
            table_put(&estimator->tops, key, top);
    } else if (unwound->end == END_TRUNCATED) {
        const uint64_t sp = sampled_sp(unwound);
        const struct mapping *mapping = address_space_find(sample->task->user_space, sp);
        const struct cut_depth depth = {
            .sp = sp - sp % SP_STEP,
            .tid = tid,
            .mapping_end = mapping && mapping->end - sp <= MAX_MAPPING_REACH ? mapping->end : 0,
        };
        const uint32_t index = intern(&estimator->depths, &depth, sizeof depth);
        array_extend(&estimator->counts, (size_t)index + 1);
        estimator->counts.items[index]++;
        estimator->is_unwound |= sample->sample->notes.size != 0;
        estimator->recorded_size = MAX(estimator->recorded_size, sample->sample->event->user_stack_size);
    }
}

/* Zero if unknown. */
static uint64_t top_above(const struct snapshot_estimator *estimator, const struct cut_depth *depth)
{
    const uint64_t region = depth->sp >> REGION_BITS;
    for (uint64_t next = region; next <= region + 1; next++) {
        const uint64_t top = table_get(&estimator->tops, region_key(depth->tid, next));
        if (top > depth->sp && (top - depth->sp) >> REGION_BITS == 0)
            return top;
    }
    return 0;
}

struct snapshot_advice snapshot_estimator_advise(const struct snapshot_estimator *estimator)
{
    struct snapshot_advice advice = {.recorded_size = estimator->recorded_size,
                                     .is_unwound = estimator->is_unwound};
    uint64_t total = 0, unknown = 0;
    for (uint32_t i = 0; i < estimator->counts.count; i++) {
        const uint64_t count = estimator->counts.items[i];
        const struct cut_depth *depth = interned(&estimator->depths, i);
        const uint64_t top = top_above(estimator, depth), end = top ? top : depth->mapping_end;
        const uint64_t needed = end ? end - depth->sp : 0;
        advice.can_stitch |= top != 0;
        total += count;
        unknown += needed ? 0 : count;
        advice.too_deep += needed > MAX_SNAPSHOT_SIZE ? count : 0;
        advice.deepest = MAX(advice.deepest, needed);
    }
    advice.is_guess = unknown * 100 > total * GUESS_ABOVE_PERCENT;
    const uint64_t enough = (MAX(advice.deepest, advice.recorded_size) / SIZE_STEP + 1) * SIZE_STEP;
    advice.were_shortened =
        advice.is_unwound && !advice.is_guess && advice.deepest + SIZE_STEP <= advice.recorded_size;
    if (!advice.were_shortened && total > advice.too_deep && advice.recorded_size < MAX_SNAPSHOT_SIZE)
        advice.size = advice.is_guess ? MAX_SNAPSHOT_SIZE : (uint32_t)MIN(enough, MAX_SNAPSHOT_SIZE);
    return advice;
}

void snapshot_estimator_deinit(struct snapshot_estimator *estimator)
{
    table_deinit(&estimator->tops);
    interner_deinit(&estimator->depths);
    array_deinit(&estimator->counts);
}
