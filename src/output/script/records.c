#include "output/script/records.h"

#include "output/description/record_counts.h"
#include "output/script/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    MMAP2_PROTECTION = 56, /* its offset in the record's body */
};

void record_printer_deinit(struct record_printer *self)
{
    interner_deinit(&self->names);
    table_deinit(&self->comms);
}

static const char *comm_of(struct record_printer *self, int32_t tid)
{
    const char *comm = table_get_pointer(&self->comms, (uint32_t)tid);
    char name[sizeof ":-2147483648"];
    snprintf(name, sizeof name, ":%" PRId32, tid);
    return comm ? comm : intern_string(&self->names, tid ? name : "swapper");
}

const char *record_printer_follow(struct record_printer *self, const struct record *record, int32_t tid)
{
    struct comm_record comm;
    struct task_record task;
    struct mmap_record mmap;
    if (record->type == PERF_RECORD_COMM && comm_record_decode(record, &comm)) {
        tid = comm.tid;
        table_put_pointer(&self->comms, (uint32_t)tid, intern_string(&self->names, comm.name));
    } else if (record->type == PERF_RECORD_FORK && task_record_decode(record, &task)) {
        tid = task.tid;
        const char *inherited = table_get_pointer(&self->comms, (uint32_t)task.parent_tid);
        if (inherited)
            table_put_pointer(&self->comms, (uint32_t)tid, inherited);
    } else if (record_category(record) == SHOW_MAPPINGS && mmap_record_decode(record, &mmap)) {
        tid = mmap.tid;
    }
    return comm_of(self, tid);
}

unsigned record_category(const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return SHOW_MAPPINGS;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return SHOW_TASKS;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return SHOW_SWITCHES;
    case PERF_RECORD_LOST:
        return SHOW_LOSSES;
    default:
        return 0;
    }
}

static void append_file_and_access(const struct record *record, const struct mmap_record *mmap,
                                   struct buffer *out)
{
    if (mmap->build_id.size)
        buffer_printf(out, " <%s>", build_id_format(&mmap->build_id).hex);
    else
        buffer_printf(out, " %02" PRIx32 ":%02" PRIx32 " %" PRIu64 " %" PRIu64, mmap->device_major,
                      mmap->device_minor, mmap->inode, mmap->inode_generation);
    struct cursor body = record_body(record);
    cursor_skip(&body, MMAP2_PROTECTION);
    const uint32_t protection = cursor_u32(&body);
    buffer_printf(out, "]: %c%c%c%c ", protection & PROT_READ ? 'r' : '-',
                  protection & PROT_WRITE ? 'w' : '-', protection & PROT_EXEC ? 'x' : '-',
                  mmap->is_shared ? 's' : 'p');
}

static void append_mapping(const struct record *record, struct buffer *out)
{
    struct mmap_record mmap;
    if (!mmap_record_decode(record, &mmap))
        return;
    buffer_printf(out, " %" PRId32 "/%" PRId32 ": [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid,
                  mmap.tid, mmap.start, mmap.end - mmap.start, mmap.offset);
    if (record->type == PERF_RECORD_MMAP2)
        append_file_and_access(record, &mmap, out);
    else
        buffer_printf(out, "]: %c ", mmap.is_executable ? 'x' : 'r');
    buffer_append_printable(out, mmap.path);
}

static void append_task(const struct record *record, struct buffer *out)
{
    struct comm_record comm;
    struct task_record task;
    if (record->type == PERF_RECORD_COMM && comm_record_decode(record, &comm)) {
        buffer_append_string(out, comm.is_exec ? " exec: " : ": ");
        buffer_append_printable(out, comm.name);
        buffer_printf(out, ":%" PRId32 "/%" PRId32, comm.pid, comm.tid);
    } else if (record->type != PERF_RECORD_COMM && task_record_decode(record, &task)) {
        buffer_printf(out, "(%" PRId32 ":%" PRId32 "):(%" PRId32 ":%" PRId32 ")", task.pid, task.tid,
                      task.parent_pid, task.parent_tid);
    }
}

static void append_switch(const struct record *record, struct buffer *out)
{
    const bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    const bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    buffer_printf(out, " %-11s", !is_out ? "IN" : is_preempted ? "OUT preempt" : "OUT");
    if (record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;
    struct cursor body = record_body(record);
    const int32_t pid = (int32_t)cursor_u32(&body), tid = (int32_t)cursor_u32(&body);
    buffer_printf(out, "  %s pid/tid: %5" PRId32 "/%-5" PRId32, is_out ? "next" : "prev", pid, tid);
}

static void append_loss(const struct record *record, struct buffer *out)
{
    struct cursor body = record_body(record);
    cursor_skip(&body, sizeof(uint64_t)); /* the event's id */
    buffer_printf(out, " lost %" PRIu64, cursor_u64(&body));
}

void record_append(const struct record *record, struct buffer *out)
{
    buffer_printf(out, "PERF_RECORD_%s", record_type_name(record->type));
    const unsigned category = record_category(record);
    if (category == SHOW_MAPPINGS)
        append_mapping(record, out);
    else if (category == SHOW_TASKS)
        append_task(record, out);
    else if (category == SHOW_SWITCHES)
        append_switch(record, out);
    else
        append_loss(record, out);
    buffer_append_char(out, '\n');
}
