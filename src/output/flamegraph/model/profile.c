#include "output/flamegraph/model/profile.h"

#include "output/summary.h"

enum {
    GOOD_PERCENT = 95,
    BAD_PERCENT = 50,
};

void flame_profile_init(struct flame_profile *profile)
{
    *profile = (struct flame_profile){.scale = 1};
    texts_take(&profile->texts);
    buffer_append_string(&profile->texts.draft, "all");
    const uint32_t all = texts_take(&profile->texts);
    flame_add_frame(profile, (struct flame_function){.name = all, .short_name = all, .kind = KIND_ROOT}, 0,
                    0);
}

void flame_profile_deinit(struct flame_profile *profile)
{
    texts_deinit(&profile->texts);
    interner_deinit(&profile->functions);
    interner_deinit(&profile->frames);
    interner_deinit(&profile->threads);
    array_deinit(&profile->facts);
    array_deinit(&profile->measures);
    array_deinit(&profile->verdicts);
}

uint32_t flame_add_frame(struct flame_profile *profile, struct flame_function function, uint32_t file,
                         uint32_t line)
{
    const struct flame_frame frame = {intern(&profile->functions, &function, sizeof function), file, line};
    return intern(&profile->frames, &frame, sizeof frame);
}

uint32_t flame_add_heading(struct flame_profile *profile)
{
    const uint32_t text = texts_take(&profile->texts);
    const struct flame_function function = {.name = text, .short_name = text, .kind = KIND_THREAD};
    return flame_add_frame(profile, function, 0, 0);
}

void flame_add_fact(struct flame_profile *profile, enum flame_grade grade)
{
    if (profile->texts.draft.size)
        array_push(&profile->facts, (struct flame_fact){texts_take(&profile->texts), grade});
}

enum flame_grade flame_grade_stacks(const struct resolver_summary *summary)
{
    const double complete = percent_of(summary->ends[END_ROOT], summary->samples);
    return complete >= GOOD_PERCENT ? GRADE_GOOD : complete >= BAD_PERCENT ? GRADE_POOR : GRADE_BAD;
}

const char *flame_kind_name(uint32_t kind)
{
    static const char *const names[] = {
        [ORIGIN_PROGRAM] = "program", [ORIGIN_LIBRARY] = "library", [ORIGIN_KERNEL] = "kernel",
        [ORIGIN_JIT] = "jit",         [ORIGIN_NONE] = "marker",     [KIND_INLINE] = "inline",
        [KIND_THREAD] = "thread",     [KIND_ROOT] = "thread",       [KIND_STATE] = "state",
    };
    return names[kind];
}
