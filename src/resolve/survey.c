#include "resolve/survey.h"

#include "base/table.h"
#include "process/task_table.h"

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

/* Unlike a reader, this neither decodes samples nor orders them. Errors are left for the reader to meet. */
static bool has_shared_path(const struct container *container)
{
    struct table seen = {0};
    struct chunk_pool pool = {.is_frugal = true};
    enum finding finding = FOUND_NOTHING;
    for (size_t i = 0; !finding && i < container->sources.count && !container->sources.items[i].stream; i++) {
        struct shard *shard = shard_create(&container->sources.items[i], &pool);
        struct error ignored;
        for (struct record record; !finding && shard_next(shard, &record, &ignored) == READ_RECORD;)
            finding = examine(&seen, &record);
        shard_destroy(shard);
    }
    chunk_pool_deinit(&pool);
    table_deinit(&seen);
    return finding == FOUND_SHARED_PATH;
}

static void note_sample(struct task_table *tasks, const struct sample *sample)
{
    struct task_view task;
    task_table_view(tasks, sample, &task);
    const struct mapping *mapping = address_space_find(task.user_space, sample->ip);
    if (mapping && mapping->binary->recorded.kind == BINARY_FILE)
        binary_note_sample(mapping->binary, sample->ip - mapping->start + mapping->offset);
}

void survey_shared_paths(struct reader *reader, struct binary_set *binaries)
{
    if (!has_shared_path(reader_container(reader)))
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
