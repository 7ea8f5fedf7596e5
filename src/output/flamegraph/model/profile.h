/* What both kinds of flame graph draw: rows, each with a stack and a weight, and the words about them. Stacks
 * are made when asked for and never kept, as they can take more memory than all else. */
#pragma once

#include "output/texts.h"
#include "store/names.h"

/* Kinds go on from enum code_origin. */
enum {
    KIND_INLINE = ORIGIN_NONE + 1,
    KIND_STATE, /* such as [blocked] */
    KIND_THREAD,
    KIND_ROOT, /* drawn like a thread, of which one may be named "all" too */
};

/* What a box shows. All but `kind` and `is_inferred` are numbers of texts; zero is the empty one. */
struct flame_function {
    uint32_t name, short_name, binary;
    uint32_t kind, is_inferred;
};

/* Frame zero, of function zero, is the root. `file` is a text. */
struct flame_frame {
    uint32_t function, file, line;
};

struct flame_thread {
    uint32_t name; /* a text */
    int32_t pid, tid;
};

/* assets/page/model/data.js has the same numbers. */
enum flame_series {
    SERIES_SAMPLED, /* the recorded event; the next three are stretches of a thread's time */
    SERIES_RUNNING,
    SERIES_BLOCKED,
    SERIES_PREEMPTED,
    SERIES_BEFORE,
    SERIES_AFTER,
    SERIES_COUNT,
};

struct flame_row {
    uint32_t thread;
    enum flame_series series;
    uint64_t weight, samples;
};

/* One sample of a row, or one stretch, which lasts for its weight. */
struct flame_moment {
    uint32_t row;
    uint64_t time; /* nanoseconds from the recording's start */
    uint64_t weight;
};

/* What the widths of boxes can stand for. */
struct flame_measure {
    const char *key, *label;
    uint32_t noun;    /* a text */
    const char *unit; /* as from tally_unit() */
    unsigned series;  /* a bit for each that it adds up */
};

enum flame_grade {
    GRADE_NONE,
    GRADE_GOOD,
    GRADE_POOR,
    GRADE_BAD,
};

struct flame_fact {
    uint32_t text;
    enum flame_grade grade;
};

/* What the statistics of a comparison say of a function, over all its calls. */
struct flame_verdict {
    uint32_t words; /* a text */
    bool is_self_significant, is_total_significant;
    bool is_clear; /* one of those, or a caller with many samples that only one side has */
};

struct flame_profile {
    struct texts texts;
    struct interner functions, frames, threads;

    uint32_t title, command, machine; /* texts */
    ARRAY(struct flame_fact) facts;
    ARRAY(struct flame_measure) measures;
    size_t first_measure;                 /* the one that was asked for */
    bool is_clock;                        /* a sample's weight is the time that it stands for */
    uint32_t scale;                       /* weights count this much for each of their unit */
    ARRAY(struct flame_verdict) verdicts; /* by function; empty unless it is a comparison */

    uint32_t row_count;
    size_t moment_count;
    struct flame_row (*row)(struct flame_profile *profile, uint32_t row);
    /* Root first, without frame zero; never empty. Valid until the next call. */
    struct frame_numbers (*stack)(struct flame_profile *profile, uint32_t row);
    /* False if its time is not known. */
    bool (*moment)(const struct flame_profile *profile, size_t number, struct flame_moment *moment);
};

void flame_profile_init(struct flame_profile *profile);
void flame_profile_deinit(struct flame_profile *profile);

uint32_t flame_add_frame(struct flame_profile *profile, struct flame_function function, uint32_t file,
                         uint32_t line);
/* A frame that is no code, such as a thread's name. It takes the draft of the texts. */
uint32_t flame_add_heading(struct flame_profile *profile);
/* It takes the draft too, unless that is empty. */
void flame_add_fact(struct flame_profile *profile, enum flame_grade grade);
enum flame_grade flame_grade_stacks(const struct resolver_summary *summary);

static inline const struct flame_function *flame_function(const struct flame_profile *profile,
                                                          uint32_t function)
{
    return interned(&profile->functions, function);
}

static inline const struct flame_frame *flame_frame(const struct flame_profile *profile, uint32_t frame)
{
    return interned(&profile->frames, frame);
}

static inline const char *flame_text(const struct flame_profile *profile, uint32_t text)
{
    return texts_get(&profile->texts, text);
}

/* As the style sheets and scripts know it: "program", "library", "inline" and so on. */
const char *flame_kind_name(uint32_t kind);
