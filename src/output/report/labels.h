/* What threads and frames are called in a report's columns and graphs. */
#pragma once

#include "base/table.h"
#include "output/report/namesakes.h"
#include "output/report/options.h"
#include "output/texts.h"
#include "profile/tally.h"

/* A text for each key; the empty text, number zero, for those not in use. */
struct cells {
    uint32_t text[KEY_COUNT];
};

/* What the label of a frame stands for. */
struct report_frame {
    const struct named_frame *named;
    uint32_t cells;      /* its part of a row */
    uint32_t graph_text; /* its name in a call graph */
    uint32_t function;   /* the same without line or address */
    bool is_inlined, is_inferred, in_kernel;
    bool makes_row;   /* its binary and function are among those asked for */
    bool is_own_code; /* its source is known, and is not the system's or a toolchain's */
    bool is_parent, is_sought;
};

struct labels {
    const struct report_options *options;
    struct frame_list named;
    struct texts texts;
    struct interner cells;
    ARRAY(struct report_frame) frames;
    struct namesakes namesakes;

    ARRAY(uint32_t) of_frames;          /* the label plus one */
    struct table of_places, of_threads; /* the same */
    struct table process_names;
};

/* Takes over `named`, the frames that stacks will give by number. */
void labels_init(struct labels *labels, const struct report_options *options, struct frame_list named);
void labels_deinit(struct labels *labels);

/* For each thread before any is labelled: a process has the name of its main thread. */
void labels_meet_thread(struct labels *labels, const struct tally_thread *thread);
/* Returns the number of the cells that all frames of a stack share. `parent` may be null. */
uint32_t labels_of_stack(struct labels *labels, const struct tally_thread *thread, uint64_t time,
                         const struct report_frame *parent);

/* Returns an index of `frames`. `place` is null for a marker, and unless report_needs_places(). */
uint32_t labels_of_frame_slowly(struct labels *labels, uint32_t frame, const struct named_place *place);

static inline uint32_t labels_of_frame(struct labels *labels, uint32_t frame, const struct named_place *place)
{
    const uint32_t known = place ? 0 : labels->of_frames.items[frame];
    return LIKELY(known) ? known - 1 : labels_of_frame_slowly(labels, frame, place);
}

static inline const char *labels_text(const struct labels *labels, uint32_t text)
{
    return texts_get(&labels->texts, text);
}
