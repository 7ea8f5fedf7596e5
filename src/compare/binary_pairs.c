#include "compare/binary_pairs.h"

#include <math.h>

/* By how much the named share of a binary's frames may differ between the sides. */
#define MAX_NAMED_DIFFERENCE 0.5
#define UNPAIRED UINT32_MAX

static void join(struct binary_pairs *pairs, const struct sightings *sightings, uint32_t first,
                 uint32_t second)
{
    struct binary_pair pair = {0};
    pair.sides[sightings->binaries.items[first].side] = &sightings->binaries.items[first];
    pair.sides[sightings->binaries.items[second].side] = &sightings->binaries.items[second];
    pairs->of_binary[first] = pairs->of_binary[second] = (uint32_t)pairs->pairs.count;
    array_push(&pairs->pairs, pair);
}

typedef bool binary_likeness(const struct seen_binary *a, const struct seen_binary *b);

static bool has_same_name(const struct seen_binary *a, const struct seen_binary *b)
{
    return a->stable_name == b->stable_name;
}

static bool has_same_build(const struct seen_binary *a, const struct seen_binary *b)
{
    return build_id_matches(&a->build_id, &b->build_id);
}

static void join_alike(struct binary_pairs *pairs, const struct sightings *sightings,
                       binary_likeness *is_alike)
{
    const struct seen_binary *binaries = sightings->binaries.items;
    for (uint32_t i = 0; i < sightings->binaries.count; i++) {
        for (uint32_t j = 0; j < i && pairs->of_binary[i] == UNPAIRED; j++) {
            if (pairs->of_binary[j] == UNPAIRED && binaries[i].side != binaries[j].side &&
                is_alike(&binaries[i], &binaries[j]))
                join(pairs, sightings, i, j);
        }
    }
}

static uint64_t name_key(const struct seen_frame *frame, uint32_t binary)
{
    return hash_combine(hash_u64((uintptr_t)frame->name), binary);
}

/* The unpaired binary after that has most of the functions of `before`, if that is half of either's. */
static uint32_t find_renamed(const struct binary_pairs *pairs, const struct sightings *sightings,
                             const struct table *names, const uint32_t *name_counts, uint32_t before)
{
    ARRAY(const struct seen_frame *) own = {0};
    for (uint32_t i = 0; i < sightings->frames.keys.count; i++) {
        const struct seen_frame *frame = seen_frame(sightings, i);
        if (frame->binary == before && table_get(names, name_key(frame, before)) == i + 1)
            array_push(&own, frame);
    }
    uint32_t best = UNPAIRED, most = 0;
    for (uint32_t after = 0; after < sightings->binaries.count; after++) {
        if (pairs->of_binary[after] != UNPAIRED || sightings->binaries.items[after].side != SIDE_AFTER)
            continue;
        uint32_t shared = 0;
        array_for_each (frame, &own)
            shared += table_get(names, name_key(*frame, after)) != 0;
        if (shared > most && 2 * shared >= MIN(name_counts[before], name_counts[after])) {
            best = after;
            most = shared;
        }
    }
    array_deinit(&own);
    return best;
}

static void join_renamed(struct binary_pairs *pairs, const struct sightings *sightings)
{
    struct table names = {0}; /* a frame of that name and binary, plus one */
    uint32_t *name_counts = allocate(sightings->binaries.count, sizeof *name_counts);
    for (uint32_t i = 0; i < sightings->frames.keys.count; i++) {
        const struct seen_frame *frame = seen_frame(sightings, i);
        if (frame->has_name && !table_get(&names, name_key(frame, frame->binary))) {
            table_put(&names, name_key(frame, frame->binary), i + 1);
            name_counts[frame->binary]++;
        }
    }
    for (uint32_t i = 0; i < sightings->binaries.count; i++) {
        if (pairs->of_binary[i] != UNPAIRED || sightings->binaries.items[i].side != SIDE_BEFORE)
            continue;
        const uint32_t after = find_renamed(pairs, sightings, &names, name_counts, i);
        if (after != UNPAIRED)
            join(pairs, sightings, i, after);
    }
    free(name_counts);
    table_deinit(&names);
}

/* Programs without names in common, because they have none, are one if each side has no other. */
static void join_lone_programs(struct binary_pairs *pairs, const struct sightings *sightings)
{
    uint32_t lone[SIDE_COUNT] = {UNPAIRED, UNPAIRED};
    bool lacks_names = false;
    for (uint32_t i = 0; i < sightings->frames.keys.count; i++) {
        const struct seen_frame *frame = seen_frame(sightings, i);
        const struct seen_binary *binary = &sightings->binaries.items[frame->binary];
        if (frame->origin != ORIGIN_PROGRAM || pairs->of_binary[frame->binary] != UNPAIRED)
            continue;
        if (lone[binary->side] != UNPAIRED && lone[binary->side] != frame->binary)
            return;
        lone[binary->side] = frame->binary;
        lacks_names |= binary->unnamed_weight >= binary->weight;
    }
    if (lacks_names && lone[SIDE_BEFORE] != UNPAIRED && lone[SIDE_AFTER] != UNPAIRED)
        join(pairs, sightings, lone[SIDE_BEFORE], lone[SIDE_AFTER]);
}

static double unnamed_share(const struct seen_binary *binary)
{
    return binary->weight > 0 ? binary->unnamed_weight / binary->weight : 0;
}

static void describe(struct binary_pair *pair, struct warnings *warnings)
{
    enum {
        FRAMES_TO_TELL = 20
    };
    const struct seen_binary *before = pair->sides[SIDE_BEFORE], *after = pair->sides[SIDE_AFTER];
    if (!before || !after) {
        pair->knows_inlining = true;
        pair->is_one_build = (before ? before : after)->build_id.size;
        return;
    }
    pair->is_one_build = has_same_build(before, after);
    pair->knows_inlining = before->knows_inlining && after->knows_inlining;
    if (MIN(before->weight, after->weight) < FRAMES_TO_TELL)
        return;
    const double difference = unnamed_share(after) - unnamed_share(before);
    pair->lacks_names = fabs(difference) > MAX_NAMED_DIFFERENCE;
    if (pair->lacks_names) {
        const char *side = difference > 0 ? "after" : "before";
        warnings_add(warnings,
                     "%s lacks names %s, so it is compared as a whole; --%s-debug-dir can give them",
                     after->name, side, side);
    } else if (before->knows_inlining != after->knows_inlining) {
        warnings_add(warnings, "%s has debug information only %s, so its inlined functions are left out",
                     after->name, after->knows_inlining ? "after" : "before");
    }
}

void binary_pairs_init(struct binary_pairs *pairs, const struct sightings *sightings,
                       struct warnings *warnings)
{
    *pairs = (struct binary_pairs){.of_binary = allocate(sightings->binaries.count, sizeof(uint32_t))};
    memset(pairs->of_binary, 0xff, sightings->binaries.count * sizeof(uint32_t));
    join_alike(pairs, sightings, has_same_name);
    join_alike(pairs, sightings, has_same_build);
    join_renamed(pairs, sightings);
    join_lone_programs(pairs, sightings);
    for (uint32_t i = 0; i < sightings->binaries.count; i++)
        if (pairs->of_binary[i] == UNPAIRED)
            join(pairs, sightings, i, i);
    array_for_each (pair, &pairs->pairs)
        describe(pair, warnings);
}

void binary_pairs_deinit(struct binary_pairs *pairs)
{
    array_deinit(&pairs->pairs);
    free(pairs->of_binary);
}
