/* From tallies to a report's rows. */
#include "output/report/rows.h"

struct feeder {
    struct rows *rows;
    const struct tally *tally;
    size_t event;
    ARRAY(const struct named_place *) places;
};

/* Markers, which have no place, stand before all other frames. */
static const struct named_place *const *place_frames(struct feeder *feeder, const struct row *row,
                                                     size_t count)
{
    const struct named_stack stack = store_stack(feeder->tally->store, row->stack);
    feeder->places.count = 0;
    array_extend(&feeder->places, count);
    for (uint32_t i = 0; i < stack.depth; i++) {
        for (size_t left = stack.places[i]->frames.count; left; left--)
            feeder->places.items[--count] = stack.places[i];
    }
    return feeder->places.items;
}

static void add_row(struct feeder *feeder, const struct row *row, uint64_t time)
{
    struct report_stack stack = {.thread = tally_thread(feeder->tally, row->thread),
                                 .frames = tally_frames(feeder->tally, row),
                                 .event = feeder->event,
                                 .time = time,
                                 .weight = row->weight,
                                 .samples = row->samples};
    if (report_needs_places(feeder->rows->options))
        stack.places = place_frames(feeder, row, stack.frames.count);
    rows_add(feeder->rows, &stack);
}

static void add_tally(struct feeder *feeder)
{
    const struct tally *tally = feeder->tally;
    const uint64_t quantum = feeder->rows->options->time_quantum;
    array_for_each (thread, &tally->threads)
        labels_meet_thread(&feeder->rows->labels, thread);
    if (!quantum) {
        array_for_each (row, &tally->rows)
            add_row(feeder, row, 0);
        return;
    }
    array_for_each (timed, &tally->times) {
        const struct row *row = &tally->rows.items[timed->row];
        add_row(feeder, &(struct row){row->thread, row->stack, timed->weight, 1},
                timed->time - timed->time % quantum);
    }
}

/* All of them first, as a function's name depends on the others. */
static struct frame_list name_frames(const struct tally *tallies, size_t count)
{
    struct names *names = store_names(tallies->store);
    for (size_t i = 0; i < count; i++) {
        array_for_each (row, &tallies[i].rows) {
            uint32_t marker;
            const enum stack_end end = store_stack(tallies->store, row->stack).end;
            if (end != END_ROOT)
                names_end_marker(names, tally_thread(&tallies[i], row->thread)->event, end, &marker);
        }
    }
    names_unknown_frame(names);
    struct frame_list frames = {0};
    names_list_frames(names, &frames);
    return frames;
}

void rows_init(struct rows *rows, const struct tally *tallies, size_t count,
               const struct report_options *options)
{
    rows_begin(rows, options, count, event_has_call_graphs(tallies->event));
    labels_init(&rows->labels, options, name_frames(tallies, count));
    struct feeder feeder = {.rows = rows};
    for (; feeder.event < count; feeder.event++) {
        feeder.tally = &tallies[feeder.event];
        add_tally(&feeder);
    }
    array_deinit(&feeder.places);
    rows_finish(rows);
}
