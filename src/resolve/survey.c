#include "resolve/survey.h"

#include "base/table.h"
#include "perfdata/middle.h"
#include "process/task_table.h"

#include <pthread.h>

/* Whether `key` was given another value before. Zero stands for unknown. */
static bool conflicts(struct table *seen, uint64_t key, uint64_t value)
{
    const uint64_t earlier = table_get(seen, key);
    if (value && !earlier)
        table_put(seen, key, value);
    return value && earlier && earlier != value;
}

enum finding {
    FOUND_NOTHING,
    FOUND_BUILD_IDS, /* in the mappings themselves, which settles the matter */
    FOUND_SHARED_PATH,
};

static enum finding examine(struct table *seen, const struct record *record)
{
    struct mmap_record mmap;
    if (record->type != PERF_RECORD_MMAP2 || !mmap_record_decode(record, &mmap) || !mmap.is_executable ||
        mmap.path[0] != '/' || mmap.pid == -1)
        return FOUND_NOTHING;
    if (!mmap.inode)
        return mmap.build_id.size ? FOUND_BUILD_IDS : FOUND_NOTHING;
    const uint64_t path = hash_bytes(mmap.path, strlen(mmap.path));
    const uint64_t file =
        hash_combine(hash_u64(mmap.inode), (uint64_t)mmap.device_major << 32 | mmap.device_minor);
    return conflicts(seen, path, file) || conflicts(seen, ~path, mmap.inode_generation) ? FOUND_SHARED_PATH
                                                                                        : FOUND_NOTHING;
}

/* A search through some of the records. */
struct scan {
    struct shard_source source;
    struct table seen;
    enum finding finding;
    bool is_whole; /* it ended with a record */
};

/* Unlike a reader, this neither decodes samples nor orders them. Errors are left for the reader to meet. */
static void *run_scan(void *argument)
{
    struct scan *scan = argument;
    struct chunk_pool pool = {.is_frugal = true};
    struct shard *shard = shard_create(&scan->source, &pool);
    struct error ignored;
    for (struct record record; !scan->finding && shard_next(shard, &record, &ignored) == READ_RECORD;)
        scan->finding = examine(&scan->seen, &record);
    scan->is_whole = !shard_flaw(shard);
    shard_destroy(shard);
    chunk_pool_deinit(&pool);
    return NULL;
}

/* Nothing else can run until this is done, so another thread takes the second half. */
static void scan_in_halves(struct scan *scan, uint64_t middle)
{
    struct scan second = {.source = scan->source};
    second.source.start = middle;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_scan, &second) != 0) {
        run_scan(scan);
        return;
    }
    scan->source.end = middle;
    run_scan(scan);
    pthread_join(thread, NULL);
    scan->source.end = second.source.end;
    if (!scan->is_whole || !second.is_whole) {
        run_scan(scan);
    } else if (!scan->finding) {
        scan->finding = second.finding;
        for (size_t i = 0; i < second.seen.capacity; i++)
            if (conflicts(&scan->seen, second.seen.slots[i].key, second.seen.slots[i].value))
                scan->finding = FOUND_SHARED_PATH;
    }
    table_deinit(&second.seen);
}

static bool has_shared_path(const struct container *container, bool may_use_thread)
{
    struct scan scan = {0};
    for (size_t i = 0; !scan.finding && i < container->sources.count && !container->sources.items[i].stream;
         i++) {
        scan.source = container->sources.items[i];
        const uint64_t middle = may_use_thread ? guess_middle_record(&scan.source) : 0;
        if (middle)
            scan_in_halves(&scan, middle);
        else
            run_scan(&scan);
    }
    table_deinit(&scan.seen);
    return scan.finding == FOUND_SHARED_PATH;
}

static void note_sample(struct task_table *tasks, const struct sample *sample)
{
    struct task_view task;
    task_table_view(tasks, sample, &task);
    const struct mapping *mapping = address_space_find(task.user_space, sample->ip);
    if (mapping && mapping->binary->recorded.kind == BINARY_FILE)
        binary_note_sample(mapping->binary, sample->ip - mapping->start + mapping->offset);
}

void survey_shared_paths(struct reader *reader, struct binary_set *binaries, bool may_use_thread)
{
    if (!has_shared_path(reader_container(reader), may_use_thread))
        return;
    struct task_table *tasks = task_table_create(binaries);
    struct record record;
    struct sample sample;
    for (struct error ignored; reader_next(reader, &record, &sample, &ignored) == READ_RECORD;) {
        if (record.type == PERF_RECORD_SAMPLE)
            note_sample(tasks, &sample);
        else
            task_table_apply(tasks, &record);
    }
    task_table_destroy(tasks);
    reader_rewind(reader);
    binary_set_note_all_mapped(binaries);
}
