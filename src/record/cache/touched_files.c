#include "record/cache/touched_files.h"

#include "base/table.h"
#include "perfdata/writer.h"
#include "process/task_table.h"
#include "record/cache/copier.h"

#include <linux/perf_event.h>

enum {
    MAX_NEW_BINARIES = 4096, /* past either of these, all but the living processes is forgotten */
    MAX_NAMINGS = 32768,
    MAX_SEEN_SPACES = 4096,
    MAX_TRIES = 16, /* each in another process */
};

/* A record or a sample that waits until nothing earlier can come from another ring. */
struct waiting {
    uint64_t time;
    size_t offset, size;       /* of the record, or of the sample's addresses */
    const struct event *event; /* null for a record */
    int32_t pid, tid;
    uint64_t ip;
    uint16_t misc;
    bool touches_all;
};

struct progress {
    uint8_t tries; /* MAX_TRIES once the copier has the file */
    int32_t last_pid;
};

struct touched_files {
    struct copier *copier;
    enum arch kernel_arch;
    bool keeps_all;

    ARRAY(struct waiting) queue;
    struct buffer bytes, spare_bytes;
    uint64_t newest_time, settled_time;

    struct binary_set *binaries;
    struct task_table *tasks;
    ARRAY(struct progress) by_binary;
    struct table seen_spaces; /* the versions of those whose every file was tried */
    size_t max_binaries, namings;
};

static struct elf_image *supply_nothing(void *context, struct binary *binary)
{
    (void)context, (void)binary;
    return NULL;
}

static void forget(struct touched_files *self)
{
    task_table_destroy(self->tasks);
    binary_set_destroy(self->binaries);
    array_deinit(&self->by_binary);
    table_deinit(&self->seen_spaces);
}

static void renew(struct touched_files *self)
{
    struct binary_set *binaries = binary_set_create_supplied(supply_nothing, NULL);
    binary_set_describe_target(binaries, &(struct target){.arch = self->kernel_arch});
    struct task_table *tasks =
        self->tasks ? task_table_copy(self->tasks, binaries) : task_table_create(binaries);
    forget(self);
    self->binaries = binaries;
    self->tasks = tasks;
    self->max_binaries = binary_set_count(binaries) * 3 / 2 + MAX_NEW_BINARIES;
    self->namings = 0;
}

struct touched_files *touched_files_create(const struct record_options *options, enum arch kernel_arch)
{
    if (!options->cache.limit)
        return NULL;
    struct touched_files *self = allocate(1, sizeof *self);
    self->copier = copier_create(options->cache.limit);
    self->kernel_arch = kernel_arch;
    self->keeps_all = options->cache.keeps_all;
    renew(self);
    return self;
}

void touched_files_destroy(struct touched_files *files)
{
    if (!files)
        return;
    copier_destroy(files->copier);
    forget(files);
    array_deinit(&files->queue);
    buffer_deinit(&files->bytes);
    buffer_deinit(&files->spare_bytes);
    free(files);
}

/* Its bytes are those from `waiting.offset` on. */
static void enqueue(struct touched_files *self, struct waiting waiting)
{
    waiting.size = self->bytes.size - waiting.offset;
    self->newest_time = MAX(self->newest_time, waiting.time);
    array_push(&self->queue, waiting);
}

void touched_files_note_record(struct touched_files *files, const struct record *record)
{
    if (!files || (record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_COMM &&
                   record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT))
        return;
    const size_t offset = files->bytes.size;
    buffer_append(&files->bytes, record->bytes.data, record->bytes.size);
    enqueue(files, (struct waiting){.time = record->time, .offset = offset});
}

void touched_files_note_sample(struct touched_files *files, const struct sample *sample, struct span chain,
                               bool has_snapshot)
{
    if (!files)
        return;
    const size_t offset = files->bytes.size;
    buffer_append_u64(&files->bytes, sample->ip);
    if (!has_snapshot)
        buffer_append(&files->bytes, chain.data, chain.size);
    if (!sample->user_stack.size) /* beside a chain, the link register may hold the leaf's caller */
        buffer_append(&files->bytes, sample->user_registers.data, sample->user_registers.size);
    enqueue(files, (struct waiting){sample->time, offset, 0, sample->event, sample->pid, sample->tid,
                                    sample->ip, sample->misc, has_snapshot});
}

static void touch(struct touched_files *self, const struct mapping *mapping, int32_t pid, int32_t tid)
{
    const struct binary *binary = binary_first_mapped(mapping->binary);
    if (binary->recorded.kind != BINARY_FILE || !binary->recorded.build_id.size)
        return;
    array_extend(&self->by_binary, (size_t)binary->module.index + 1);
    struct progress *progress = &self->by_binary.items[binary->module.index];
    if (progress->tries == MAX_TRIES || progress->last_pid == pid)
        return;
    progress->last_pid = pid;
    progress->tries = copier_add(self->copier, tid, mapping) || copier_add(self->copier, pid, mapping)
                          ? MAX_TRIES
                          : (uint8_t)(progress->tries + 1);
}

static void touch_all(struct touched_files *self, const struct address_space *space,
                      const struct sample *sample)
{
    if (table_get(&self->seen_spaces, address_space_version(space)))
        return;
    if (self->seen_spaces.count == MAX_SEEN_SPACES)
        table_clear(&self->seen_spaces);
    table_put(&self->seen_spaces, address_space_version(space), true);
    for (const struct mapping *next = address_space_next(space, 0); next;
         next = address_space_next(space, next->end))
        touch(self, next, sample->pid, sample->tid);
}

static void follow_sample(struct touched_files *self, const struct waiting *waiting, struct span addresses)
{
    const struct sample sample = {.event = waiting->event,
                                  .misc = waiting->misc,
                                  .pid = waiting->pid,
                                  .tid = waiting->tid,
                                  .ip = waiting->ip,
                                  .time = waiting->time};
    struct task_view task;
    task_table_view(self->tasks, &sample, &task);
    if (waiting->touches_all) {
        touch_all(self, task.user_space, &sample);
        return;
    }
    const struct mapping *last = NULL;
    struct cursor cursor = cursor_over(addresses, false);
    for (size_t i = 0; i < addresses.size / sizeof(uint64_t); i++) {
        const uint64_t address = cursor_u64(&cursor);
        if (last && address >= last->start && address < last->end)
            continue;
        last = address_space_find(task.user_space, address);
        if (last)
            touch(self, last, sample.pid, sample.tid);
    }
}

static void follow_record(struct touched_files *self, const struct waiting *waiting, struct span bytes)
{
    struct record record = {.time = waiting->time, .bytes = bytes};
    record_read_header(&record, bytes.data);
    task_table_apply(self->tasks, &record);
    self->namings += record.type == PERF_RECORD_COMM;
    struct mmap_record mmap;
    if (!self->keeps_all || record.type != PERF_RECORD_MMAP2 || !mmap_record_decode(&record, &mmap))
        return;
    const struct mapping *mapping = address_space_find(task_table_space(self->tasks, mmap.pid), mmap.start);
    if (mapping)
        touch(self, mapping, mmap.pid, mmap.tid);
}

static int compare_times(const void *a, const void *b)
{
    const struct waiting *first = a, *second = b;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    return COMPARE(first->offset, second->offset);
}

static void follow_until(struct touched_files *self, uint64_t time)
{
    const struct buffer bytes = self->bytes;
    const size_t count = self->queue.count;
    self->bytes = self->spare_bytes;
    self->spare_bytes = bytes;
    self->bytes.size = self->queue.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct waiting waiting = self->queue.items[i];
        const struct span own = span_slice(buffer_span(&bytes), waiting.offset, waiting.size);
        if (waiting.time > time) {
            waiting.offset = self->bytes.size;
            buffer_append(&self->bytes, own.data, own.size);
            self->queue.items[self->queue.count++] = waiting;
        } else if (waiting.event) {
            follow_sample(self, &waiting, own);
        } else {
            follow_record(self, &waiting, own);
        }
    }
}

void touched_files_end_round(struct touched_files *files, bool is_in_time_order)
{
    if (!files || !files->queue.count)
        return;
    if (!is_in_time_order)
        array_sort(&files->queue, compare_times);
    follow_until(files, is_in_time_order ? UINT64_MAX : files->settled_time);
    files->settled_time = files->newest_time;
    if (binary_set_count(files->binaries) > files->max_binaries || files->namings > MAX_NAMINGS)
        renew(files);
}

void touched_files_finish(struct touched_files *files, int signals, struct warnings *warnings)
{
    if (!files)
        return;
    files->settled_time = UINT64_MAX;
    touched_files_end_round(files, false);
    copier_finish(files->copier, signals, warnings);
}
