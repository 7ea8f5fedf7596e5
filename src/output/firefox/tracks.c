#include "output/firefox/tracks.h"

enum {
    SHORTEST_PIECE = 1000000,
    MOST_ADDED_PIECES = 200000,
};

static uint32_t find_track(struct tracks *tracks, const struct tally_thread *thread)
{
    const char *const origin[] = {thread->host, thread->part};
    const uint32_t key[] = {intern(&tracks->origins, origin, sizeof origin), (uint32_t)thread->pid,
                            (uint32_t)thread->tid};
    const uint32_t number = intern(&tracks->numbers, key, sizeof key);
    if (number == tracks->list.count)
        array_push(&tracks->list, (struct track){.thread = thread, .origin = key[0]});
    return number;
}

struct placed_row {
    uint32_t track, stack;
};

/* The caller frees the result. */
static struct placed_row *place_rows(struct tracks *tracks, const struct tally *tally,
                                     struct code_tables *code)
{
    struct placed_row *placed = allocate(tally->rows.count, sizeof *placed);
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct row *row = &tally->rows.items[i];
        placed[i].track = find_track(tracks, tally_thread(tally, row->thread));
        placed[i].stack = code_tables_add(code, tally, row);
    }
    return placed;
}

static struct moment moment_of(struct tracks *tracks, const struct tally *tally,
                               const struct timed_row *timed, struct placed_row placed)
{
    const struct tally_thread *thread = tally_thread(tally, tally->rows.items[timed->row].thread);
    struct track *track = &tracks->list.items[placed.track];
    if (timed->time >= track->named_at) {
        track->thread = thread;
        track->named_at = timed->time;
    }
    return (struct moment){timed->time - MIN(tracks->start, timed->time), timed->weight, placed.stack,
                           thread->state};
}

/* perf's sums of waits have a made-up time, or as plain samples one in the far future. */
static bool has_time(const struct tally *tally, const struct timed_row *timed)
{
    return !timed->is_sum && timed->time <= tally->summary.last_time;
}

/* The profiler gives a sample wholly to the range that holds its time. So a long stretch goes in pieces, of
 * which a range gets its share, and what has no time comes after all else. */
void tracks_add_samples(struct tracks *tracks, const struct tally *tally, struct code_tables *code)
{
    const uint64_t longest = tally_counts_thread_time(tally)
                                 ? MAX(tally->weight / MOST_ADDED_PIECES, (uint64_t)SHORTEST_PIECE)
                                 : UINT64_MAX;
    struct placed_row *placed = place_rows(tracks, tally, code);
    array_for_each (timed, &tally->times) {
        struct moment piece = moment_of(tracks, tally, timed, placed[timed->row]);
        const bool is_timed = has_time(tally, timed);
        if (!is_timed)
            piece.time = tally->summary.last_time - tracks->start + SHORTEST_PIECE;
        uint64_t left = timed->weight;
        do {
            /* A sum that has stopped growing bounds nothing. */
            piece.weight = !is_timed || tally->weight == INT64_MAX ? left : MIN(left, longest);
            array_push(&tracks->list.items[placed[timed->row].track].samples, piece);
            piece.time = add_weights(MIN(piece.time, (uint64_t)INT64_MAX), piece.weight);
            left -= piece.weight;
        } while (left);
    }
    free(placed);
}

void tracks_add_waits(struct tracks *tracks, const struct tally *tally, struct code_tables *code)
{
    struct placed_row *placed = place_rows(tracks, tally, code);
    array_for_each (timed, &tally->times) {
        if (!has_time(tally, timed))
            continue;
        const struct moment wait = moment_of(tracks, tally, timed, placed[timed->row]);
        array_push(&tracks->list.items[placed[timed->row].track].waits, wait);
    }
    free(placed);
}

static int compare_moments(const void *first, const void *second)
{
    const struct moment *a = first, *b = second;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : COMPARE(a->weight, b->weight);
}

/* The profiler wants a process's main thread before its others. */
static int compare_tracks(const void *first, const void *second)
{
    const struct track *a = first, *b = second;
    const struct tally_thread *x = a->thread, *y = b->thread;
    int order = COMPARE(a->origin, b->origin);
    order = order ? order : COMPARE(x->pid, y->pid);
    order = order ? order : COMPARE(x->tid != x->pid, y->tid != y->pid);
    return order ? order : COMPARE(x->tid, y->tid);
}

void tracks_sort(struct tracks *tracks)
{
    array_for_each (track, &tracks->list) {
        array_sort(&track->samples, compare_moments);
        array_sort(&track->waits, compare_moments);
    }
    array_sort(&tracks->list, compare_tracks);
}

void tracks_deinit(struct tracks *tracks)
{
    array_for_each (track, &tracks->list) {
        array_deinit(&track->samples);
        array_deinit(&track->waits);
    }
    array_deinit(&tracks->list);
    interner_deinit(&tracks->numbers);
    interner_deinit(&tracks->origins);
}
