#include "perfdata/order.h"

#include "base/prefetch.h"

enum {
    MAX_RUN_LENGTH = 4096, /* so that what has been taken from a long run is freed soon */
    PREFETCH_DISTANCE = 6,
    ENTRY_PREFETCH_DISTANCE = 24,
    PREFETCHED_HEAD = 256, /* holds all that precedes the stack bytes of an x86-64 sample */
    PREFETCHED_TAIL = 16,
};

struct order_entry {
    uint64_t time;
    uint32_t offset, size; /* in the run's chunk */
};

struct order_run {
    uint64_t next_time, number;
    size_t next;
    struct chunk *chunk;
    ARRAY(struct order_entry) entries;
};

static bool precedes(const struct order_run *a, const struct order_run *b)
{
    return a->next_time != b->next_time ? a->next_time < b->next_time : a->number < b->number;
}

static void run_destroy(struct order_run *run)
{
    chunk_release(run->chunk);
    array_deinit(&run->entries);
    free(run);
}

void order_queue_deinit(struct order_queue *queue)
{
    array_for_each (run, &queue->heap)
        run_destroy(*run);
    array_deinit(&queue->heap);
}

static struct order_run *start_run(struct order_queue *queue, const struct record *first)
{
    struct order_run *run = allocate(1, sizeof *run);
    run->next_time = first->time;
    run->chunk = chunk_retain(first->chunk);
    run->number = queue->runs_made++;
    size_t index = queue->heap.count;
    array_push(&queue->heap, run);
    for (; index && precedes(run, queue->heap.items[(index - 1) / 2]); index = (index - 1) / 2)
        queue->heap.items[index] = queue->heap.items[(index - 1) / 2];
    return queue->open_run = queue->heap.items[index] = run;
}

ALWAYS_INLINE void order_queue_push(struct order_queue *queue, const struct record *record)
{
    struct order_run *run = queue->open_run;
    if (!run || run->entries.count == MAX_RUN_LENGTH || record->chunk != run->chunk ||
        record->time < run->entries.items[run->entries.count - 1].time)
        run = start_run(queue, record);
    const uint32_t offset = (uint32_t)(record->bytes.data - run->chunk->data);
    array_push(&run->entries, (struct order_entry){record->time, offset, (uint32_t)record->bytes.size});
    queue->count++;
    queue->bytes += record->bytes.size;
}

uint64_t order_queue_first_time(const struct order_queue *queue)
{
    return queue->heap.items[0]->next_time;
}

static struct span bytes_of(const struct order_run *run, const struct order_entry *entry)
{
    return (struct span){run->chunk->data + entry->offset, entry->size};
}

static void prefetch_ahead(const struct order_run *run)
{
    if (run->next + PREFETCH_DISTANCE >= run->entries.count)
        return;
    prefetch_element(&run->entries.items[MIN(run->next + ENTRY_PREFETCH_DISTANCE, run->entries.count)],
                     sizeof(struct order_entry));
    const struct span ahead = bytes_of(run, &run->entries.items[run->next + PREFETCH_DISTANCE]);
    if (ahead.size > PREFETCHED_HEAD) {
        prefetch(span_slice(ahead, 0, PREFETCHED_HEAD));
        prefetch(span_from(ahead, ahead.size - PREFETCHED_TAIL));
    } else { /* It begins where the last one ended. A loop over its lines would be mispredicted. */
        prefetch_element(ahead.data + ahead.size / 2, 1);
        prefetch_element(ahead.data + ahead.size - 1, 1);
    }
}

ALWAYS_INLINE void order_queue_peek(const struct order_queue *queue, bool swap, struct record *record)
{
    const struct order_run *run = queue->heap.items[0];
    const struct order_entry *entry = &run->entries.items[run->next];
    prefetch_ahead(run);
    record->swap = swap;
    record->time = entry->time;
    record->chunk = run->chunk;
    record->bytes = bytes_of(run, entry);
    record_read_header(record, record->bytes.data);
}

static ALWAYS_INLINE void sift_down(struct order_queue *queue, struct order_run *run)
{
    struct order_run **heap = queue->heap.items;
    size_t index = 0;
    for (size_t child = 1; child < queue->heap.count; index = child, child = child * 2 + 1) {
        child += child + 1 < queue->heap.count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], run))
            break;
        heap[index] = heap[child];
    }
    heap[index] = run;
}

ALWAYS_INLINE void order_queue_pop(struct order_queue *queue, const struct record *record)
{
    struct order_run *run = queue->heap.items[0];
    chunk_retain(run->chunk);
    queue->count--;
    queue->bytes -= record->bytes.size;
    if (++run->next < run->entries.count) {
        run->next_time = run->entries.items[run->next].time;
        sift_down(queue, run);
        return;
    }
    if (queue->open_run == run)
        queue->open_run = NULL;
    run_destroy(run);
    if (--queue->heap.count)
        sift_down(queue, queue->heap.items[queue->heap.count]);
}
