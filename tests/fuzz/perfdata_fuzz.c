/* The reader, the ordering and the process table, on a recording of any kind. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "perfdata/embedded.h"
#include "perfdata/reader.h"
#include "process/task_table.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_RECORDS = 20000, /* a few compressed bytes can hold millions */
};

static void check_inside(struct span part, struct span whole)
{
    if (part.size && (part.data < whole.data || part.data + part.size > whole.data + whole.size))
        abort();
}

static void take_sample(struct task_table *tasks, const struct record *record, const struct sample *sample)
{
    check_inside(sample->chain, record->bytes);
    check_inside(sample->raw, record->bytes);
    check_inside(sample->user_registers, record->bytes);
    check_inside(sample->user_stack, record->bytes);
    uint64_t id, value;
    for (size_t i = 0; sample_counter(sample, i, &id, &value); i++)
        ;
    struct task_view task;
    task_table_view(tasks, sample, &task);
    const struct mapping *mapping = address_space_find(task.user_space, sample->ip);
    if (!task.comm || (mapping && (sample->ip < mapping->start || sample->ip >= mapping->end)))
        abort();
}

static void read_all(struct reader *reader)
{
    struct error error;
    struct binary_set *binaries = binary_set_create(&(struct search_options){0}, NULL, &error);
    struct task_table *tasks = task_table_create(binaries);
    struct record record;
    struct sample sample;
    for (size_t i = 0; i < MAX_RECORDS && reader_next(reader, &record, &sample, &error) == READ_RECORD; i++) {
        if (record.type == PERF_RECORD_SAMPLE) {
            take_sample(tasks, &record, &sample);
        } else if (record.type == RECORD_HEADER_EVENT_TYPE) {
            const struct embedded embedded =
                embedded_decode(span_from(record.bytes, RECORD_HEADER_SIZE), record.swap);
            if (embedded.kind == EMBEDDED_KIND_INNER_PID)
                task_table_note_inner_pid(tasks, embedded.pid, embedded.inner_pid, embedded.time);
        } else {
            task_table_apply(tasks, &record);
        }
    }
    task_table_destroy(tasks);
    binary_set_destroy(binaries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int descriptor = memfd_create("recording", MFD_CLOEXEC);
    if (descriptor < 0 || !file_write_all(descriptor, (struct span){data, size}))
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct error error;
    struct reader *reader = reader_open(&(struct reader_options){.path = path, .name = "input"}, &error);
    if (reader)
        read_all(reader);
    reader_close(reader);
    close(descriptor);
    return 0;
}
