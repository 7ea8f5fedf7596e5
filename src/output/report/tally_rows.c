/* From tallies to a report's rows. */
#include "output/report/rows.h"

enum {
    MAX_CUTS = 2000000,
};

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

/* How many steps of time it is spread over. A wait counts in each for its part. */
static uint64_t count_steps(const struct tally *tally, const struct timed_row *timed, uint64_t quantum)
{
    if (tally->event->wait_role != WAIT_ROLE_THREAD_TIME || timed->is_sum || !timed->weight)
        return 1;
    return (timed->time + timed->weight - 1) / quantum - timed->time / quantum + 1;
}

bool rows_check_steps(const struct tally *tally, const struct report_options *options, struct error *error)
{
    uint64_t cuts = 0;
    for (size_t i = 0; options->time_quantum && i < tally->times.count && cuts <= MAX_CUTS; i++)
        cuts += MIN(count_steps(tally, &tally->times.items[i], options->time_quantum) - 1, MAX_CUTS + 1);
    return cuts <= MAX_CUTS || fail(error,
                                    "--sort time would cut the waits more than %d times: give a longer "
                                    "--time-quantum, or a range with --time",
                                    MAX_CUTS);
}

static void add_timed_row(struct feeder *feeder, const struct timed_row *timed, uint64_t quantum)
{
    struct row part = feeder->tally->rows.items[timed->row];
    part.samples = 1;
    uint64_t time = timed->time, left = timed->weight;
    for (uint64_t steps = count_steps(feeder->tally, timed, quantum); steps; steps--) {
        part.weight = steps > 1 ? quantum - time % quantum : left;
        add_row(feeder, &part, time - time % quantum);
        time += part.weight;
        left -= part.weight;
        part.samples = 0;
    }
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
    array_for_each (timed, &tally->times)
        add_timed_row(feeder, timed, quantum);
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
