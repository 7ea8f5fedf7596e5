#include "compare/matching.h"

#include "compare/stack_keys.h"
#include "symbol/short_name.h"

#define LEFT_OUT UINT32_MAX

enum {
    BOTH_SIDES = (1 << SIDE_COUNT) - 1,
};

/* The frames of one name in one pair of binaries. */
struct family {
    const char *name;
    uint32_t pair;
    uint8_t sides;
    uint32_t counts_as; /* itself, unless the other side has the function under another name or binary */
    const struct seen_frame *first;
    bool lacks_parameters, lacks_file, differs_in_parameters, differs_in_file;
};

/* What tells a function from its namesakes. All but `family` are null where nothing needs to, or can. */
struct identity {
    uintptr_t family;
    const char *parameters, *file;
};

struct matcher {
    struct comparison *comparison;
    const struct sightings *sightings;
    const struct binary_pairs *pairs;
    struct interner family_keys;
    ARRAY(struct family) families;
    uint32_t *of_frame; /* the family, and in the end the function */
};

static uint8_t side_bit(const struct matcher *matcher, const struct seen_frame *frame)
{
    return (uint8_t)(1 << matcher->sightings->binaries.items[frame->binary].side);
}

/* Addresses say nothing across builds, so there all code without a name is one function. */
static const char *matching_name(struct matcher *matcher, const struct seen_frame *frame,
                                 const struct binary_pair *pair)
{
    if (!pair->lacks_names && (frame->has_name || pair->is_one_build))
        return frame->name;
    const char *binary = binary_pair_name(pair);
    char *text = binary[0] == '[' ? copy_string(binary) : format_string("[%s]", binary);
    const char *name = intern_string(&matcher->comparison->strings, text);
    free(text);
    return name;
}

static uint32_t join_family(struct matcher *matcher, const struct seen_frame *frame)
{
    const uint32_t pair_number = matcher->pairs->of_binary[frame->binary];
    const struct binary_pair *pair = &matcher->pairs->pairs.items[pair_number];
    if (frame->is_inlined && (!pair->knows_inlining || pair->lacks_names))
        return LEFT_OUT;
    const char *name = matching_name(matcher, frame, pair);
    const uintptr_t key[] = {pair_number, (uintptr_t)name};
    const uint32_t number = intern(&matcher->family_keys, key, sizeof key);
    if (number == matcher->families.count)
        array_push(&matcher->families,
                   (struct family){name, pair_number, .counts_as = number, .first = frame});
    struct family *family = &matcher->families.items[number];
    family->sides |= side_bit(matcher, frame);
    family->lacks_parameters |= !frame->parameters || name != frame->name;
    family->lacks_file |= !frame->file || name != frame->name;
    family->differs_in_parameters |= frame->parameters != family->first->parameters;
    family->differs_in_file |= frame->file != family->first->file;
    return number;
}

/* A name that one binary has only before, and one other only after, as when a library is linked statically.
 */
static void follow_moves(struct matcher *matcher)
{
    struct table only[SIDE_COUNT] = {0}; /* by name: the family plus one, or `several` */
    const uint64_t several = UINT64_MAX;
    array_for_each (family, &matcher->families) {
        if (family->sides == BOTH_SIDES || family->first->origin == ORIGIN_KERNEL)
            continue;
        struct table *table = &only[family->sides >> 1];
        const uintptr_t name = (uintptr_t)family->name;
        table_put(table, name, table_get(table, name) ? several : family->counts_as + 1);
    }
    array_for_each (family, &matcher->families) {
        const uint64_t before = table_get(&only[SIDE_BEFORE], (uintptr_t)family->name),
                       after = table_get(&only[SIDE_AFTER], (uintptr_t)family->name);
        if (before == family->counts_as + 1 && after && after != several) {
            family->counts_as = (uint32_t)after - 1;
            family->sides = matcher->families.items[after - 1].sides = BOTH_SIDES;
        }
    }
    table_deinit(&only[SIDE_BEFORE]);
    table_deinit(&only[SIDE_AFTER]);
}

/* Template arguments change with a lambda's number, a type's name, the compiler and Rust's mangling scheme.
 * So the instances that only one side has are one function, if the other side has such instances too. */
static void join_instances(struct matcher *matcher)
{
    struct instances {
        const char *name;
        uint32_t first;
        uint8_t sides;
    } *groups = allocate(matcher->families.count, sizeof *groups);
    struct instances **of_family = allocate(matcher->families.count, sizeof(struct instances *));
    struct interner keys = {0};
    struct buffer bare = {0};
    for (uint32_t i = 0; i < matcher->families.count; i++) {
        const struct family *family = &matcher->families.items[i];
        if (family->sides == BOTH_SIDES || family->first->origin == ORIGIN_JIT ||
            matcher->pairs->pairs.items[family->pair].is_one_build)
            continue;
        bare.size = 0;
        append_bare_name(&bare, family->name);
        const char *name = intern_string(&matcher->comparison->strings, buffer_string(&bare));
        const uintptr_t key[] = {family->pair, (uintptr_t)name};
        struct instances *group = of_family[i] = &groups[intern(&keys, key, sizeof key)];
        *group = (struct instances){name, group->name ? group->first : i, group->sides | family->sides};
    }
    for (uint32_t i = 0; i < matcher->families.count; i++) {
        if (of_family[i] && of_family[i]->sides == BOTH_SIDES) {
            matcher->families.items[i].name = of_family[i]->name;
            matcher->families.items[i].counts_as = of_family[i]->first;
        }
    }
    buffer_deinit(&bare);
    interner_deinit(&keys);
    free(of_family);
    free(groups);
}

static struct identity identify(const struct matcher *matcher, uint32_t frame_number)
{
    const struct seen_frame *frame = seen_frame(matcher->sightings, frame_number);
    const struct family *family = &matcher->families.items[matcher->of_frame[frame_number]];
    return (struct identity){
        family->counts_as,
        family->differs_in_parameters && !family->lacks_parameters ? frame->parameters : NULL,
        family->differs_in_file && !family->lacks_file ? frame->file : NULL,
    };
}

static void add_function(struct matcher *matcher, const struct identity *identity)
{
    const struct family *family = &matcher->families.items[identity->family];
    struct buffer name = {0};
    buffer_printf(&name, "%s%s", family->name, identity->parameters ? identity->parameters : "");
    if (identity->file)
        buffer_printf(&name, " [%s]", identity->file);
    const struct compared_function function = {
        .name = intern_string(&matcher->comparison->strings, buffer_string(&name)),
        .binary = family->first->origin == ORIGIN_NONE
                      ? NULL
                      : binary_pair_name(&matcher->pairs->pairs.items[family->pair]),
        .origin = family->first->origin,
    };
    array_push(&matcher->comparison->functions, function);
    buffer_deinit(&name);
}

/* Namesakes that both sides have are told apart. The others are one function, which may be the same with
 * other parameters or in another file. */
static uint32_t *make_functions(struct matcher *matcher)
{
    const uint32_t frame_count = (uint32_t)matcher->sightings->frames.keys.count;
    struct interner identities = {0}, functions = {0};
    uint8_t *sides = allocate(frame_count, sizeof *sides);
    for (uint32_t i = 0; i < frame_count; i++) {
        if (matcher->of_frame[i] == LEFT_OUT)
            continue;
        const struct identity identity = identify(matcher, i);
        sides[intern(&identities, &identity, sizeof identity)] |=
            side_bit(matcher, seen_frame(matcher->sightings, i));
    }
    uint32_t *pairs = allocate(frame_count, sizeof *pairs);
    for (uint32_t i = 0; i < frame_count; i++) {
        if (matcher->of_frame[i] == LEFT_OUT)
            continue;
        struct identity identity = identify(matcher, i);
        if (sides[intern(&identities, &identity, sizeof identity)] != BOTH_SIDES)
            identity.parameters = identity.file = NULL;
        matcher->of_frame[i] = intern(&functions, &identity, sizeof identity);
        pairs[matcher->of_frame[i]] = matcher->families.items[identity.family].pair;
        if (matcher->of_frame[i] == matcher->comparison->functions.count)
            add_function(matcher, &identity);
    }
    free(sides);
    interner_deinit(&identities);
    interner_deinit(&functions);
    return pairs;
}

static size_t to_functions(void *context, uint32_t *frames, size_t count)
{
    const struct matcher *matcher = context;
    size_t kept = 0;
    bool follows_part = false;
    for (size_t i = 0; i < count; i++) {
        const struct seen_frame *frame = seen_frame(matcher->sightings, frames[i]);
        const uint32_t function = matcher->of_frame[frames[i]];
        if (function == LEFT_OUT)
            continue;
        /* gcc's DWARF has f inlined into f.part.0, which f calls. */
        const bool continues = frame->is_outlined_part || (follows_part && frame->is_inlined) ||
                               matcher->comparison->functions.items[function].name[0] == '[';
        follows_part = frame->is_outlined_part;
        if (!kept || frames[kept - 1] != function || !continues)
            frames[kept++] = function;
    }
    return kept;
}

uint32_t *match_functions(struct comparison *comparison, const struct binary_pairs *pairs)
{
    const struct sightings *sightings = comparison->sightings;
    struct matcher matcher = {comparison, sightings, pairs,
                              .of_frame = allocate(sightings->frames.keys.count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < sightings->frames.keys.count; i++)
        matcher.of_frame[i] = join_family(&matcher, seen_frame(sightings, i));
    follow_moves(&matcher);
    join_instances(&matcher);
    uint32_t *function_pairs = make_functions(&matcher);
    rewrite_stacks(comparison, to_functions, &matcher);
    free(matcher.of_frame);
    interner_deinit(&matcher.family_keys);
    array_deinit(&matcher.families);
    return function_pairs;
}
