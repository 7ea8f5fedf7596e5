#include "cli/sides.h"

#include "cli/counting.h"

#include <sys/stat.h>

struct side_inputs {
    ARRAY(const char *) recordings, sysroots, debug_dirs;
    struct search_options search;
};

static const char *const side_names[] = {"before", "after"};

/* What follows "before" or "after" in the name of a side's option; null for another. */
static const char *option_of_side(const char *name, enum side side)
{
    const size_t length = strlen(side_names[side]);
    return strncmp(name, side_names[side], length) == 0 ? name + length : NULL;
}

/* A side's own places come before those that both share. */
static void parse_search(const struct invocation *invocation, enum side side, struct side_inputs *inputs)
{
    const struct search_options *shared = &invocation->resolving.search;
    struct search_options *search = &inputs->search;
    *search = *shared;
    array_for_each (given, &invocation->given) {
        const char *option = option_of_side(given->name, side);
        if (!option)
            continue;
        if (strcmp(option, "-sysroot") == 0)
            array_push(&inputs->sysroots, given->argument);
        else if (strcmp(option, "-debug-dir") == 0)
            array_push(&inputs->debug_dirs, given->argument);
        else if (strcmp(option, "-kallsyms") == 0)
            search->kallsyms = given->argument;
        else if (strcmp(option, "-vmlinux") == 0)
            search->vmlinux = given->argument;
    }
    for (size_t i = 0; i < shared->sysroot_count; i++)
        array_push(&inputs->sysroots, shared->sysroots[i]);
    for (size_t i = 0; i < shared->debug_dir_count; i++)
        array_push(&inputs->debug_dirs, shared->debug_dirs[i]);
    search->sysroots = inputs->sysroots.items;
    search->sysroot_count = inputs->sysroots.count;
    search->debug_dirs = inputs->debug_dirs.items;
    search->debug_dir_count = inputs->debug_dirs.count;
}

/* A repeat that is a copy would make the noise between runs seem small. */
static bool check_repeats(const struct side_inputs *inputs, enum side side, struct error *error)
{
    struct interner files = {0};
    bool ok = true;
    array_for_each (path, &inputs->recordings) {
        struct stat status;
        if (!ok || stat(*path, &status) != 0)
            continue;
        const uint64_t key[] = {status.st_dev, status.st_ino};
        const size_t count = files.keys.count;
        if (intern(&files, key, sizeof key) < count)
            ok = fail(error, "%s is given twice in --%s", *path, side_names[side]);
    }
    interner_deinit(&files);
    return ok;
}

static bool parse_recordings(const struct invocation *invocation, struct side_inputs *sides,
                             struct error *error)
{
    const bool names_sides =
        invocation_option(invocation, "before") || invocation_option(invocation, "after");
    struct side_inputs *open = NULL;
    size_t bare = 0, from_stdin = 0;
    array_for_each (given, &invocation->given) {
        const bool is_bare = !*given->name;
        if (strcmp(given->name, "before") == 0 || strcmp(given->name, "after") == 0)
            open = &sides[given->name[0] == 'a' ? SIDE_AFTER : SIDE_BEFORE];
        else if (!is_bare)
            continue;
        else if (!names_sides && bare < SIDE_COUNT)
            open = &sides[bare++];
        else if (!names_sides || !open)
            return fail(error, "which side is '%s' on? Write --before FILE... --after FILE...",
                        given->argument);
        array_push(&open->recordings, given->argument);
        from_stdin += strcmp(given->argument, "-") == 0;
    }
    if (names_sides && (!sides[SIDE_BEFORE].recordings.count || !sides[SIDE_AFTER].recordings.count))
        return fail(error, "--before and --after need each other");
    /* As in perf, one recording alone is the later one. */
    if (bare == 1) {
        array_push(&sides[SIDE_AFTER].recordings, sides[SIDE_BEFORE].recordings.items[0]);
        sides[SIDE_BEFORE].recordings.count = 0;
    }
    if (!sides[SIDE_BEFORE].recordings.count)
        array_push(&sides[SIDE_BEFORE].recordings, "perf.data.old");
    if (!sides[SIDE_AFTER].recordings.count)
        array_push(&sides[SIDE_AFTER].recordings, "perf.data");
    return from_stdin < 2 || fail(error, "standard input can be only one of the recordings");
}

static void sides_deinit(struct side_inputs sides[SIDE_COUNT])
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        array_deinit(&sides[side].recordings);
        array_deinit(&sides[side].sysroots);
        array_deinit(&sides[side].debug_dirs);
    }
}

bool sides_take_operands(struct invocation *invocation, struct error *error)
{
    if (invocation->inputs.count)
        return fail(error, "name the recordings without -i: unspool diff BEFORE AFTER");
    struct side_inputs sides[SIDE_COUNT] = {0};
    bool ok = parse_recordings(invocation, sides, error);
    for (enum side side = 0; ok && side < SIDE_COUNT; side++) {
        ok = check_repeats(&sides[side], side, error);
        array_for_each (path, &sides[side].recordings)
            array_push(&invocation->inputs, *path);
    }
    sides_deinit(sides);
    return ok;
}

bool sides_read(const struct invocation *invocation, struct comparison *comparison, struct error *error)
{
    struct side_inputs sides[SIDE_COUNT] = {0};
    bool ok = parse_recordings(invocation, sides, error);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        parse_search(invocation, side, &sides[side]);
        for (size_t i = 0; ok && i < sides[side].recordings.count; i++) {
            struct invocation single = *invocation;
            single.inputs.items = &sides[side].recordings.items[i];
            single.inputs.count = 1;
            single.resolving.search = sides[side].search;
            struct counted counted;
            ok = counting_read(&single, &(struct counting){0}, &counted, error);
            if (ok && counted.tally.other_events.count)
                warnings_add(invocation->warnings, "comparing only %s; --event chooses another",
                             counted.tally.event->name);
            if (ok)
                comparison_add(comparison, side, &counted.tally);
            counted_deinit(&counted);
        }
    }
    sides_deinit(sides);
    return ok;
}
