#include "record/capture/processes.h"

#include "base/cursor.h"
#include "base/task_ids.h"
#include "jit/jit.h"
#include "perfdata/format.h"
#include "record/system/machine.h"

#include <sys/mman.h>

void process_capture_init(struct process_capture *capture, struct stream *stream, bool keeps_data_mappings)
{
    *capture = (struct process_capture){.stream = stream, .keeps_data_mappings = keeps_data_mappings};
    vdsos_embed_own(&capture->vdsos, stream);
}

void process_capture_deinit(struct process_capture *capture)
{
    file_ids_deinit(&capture->file_ids);
}

/* perf needs all mappings of files to unwind a snapshot. With finished chains, only those count that tell of
 * generated code. */
static bool is_data_wanted(const struct process_capture *capture, struct span path)
{
    if (!capture->keeps_data_mappings || !capture->stream->finisher)
        return capture->keeps_data_mappings;
    char *text = copy_bytes(path.data, path.size);
    const bool is_wanted = jit_cares_for_mapping(text);
    free(text);
    return is_wanted;
}

/* `tid` is a thread through which /proc shows the process. */
static void add_mapping(struct process_capture *capture, const struct task_mapping *mapping,
                        struct build_id id, uint32_t tid, const struct origin *origin)
{
    const bool is_file = span_starts_with(mapping->path, span_of_string("/")) &&
                         !span_starts_with(mapping->path, span_of_string("//"));
    if (!(mapping->protection & PROT_EXEC) && !capture->keeps_all_mappings &&
        !(is_file && is_data_wanted(capture, mapping->path)))
        return;
    if (span_equals(mapping->path, span_of_string("[vdso]")))
        id = vdsos_identify(&capture->vdsos, capture->stream, tid, mapping);
    else if (is_file && !id.size)
        id = file_ids_find(&capture->file_ids, tid, mapping);
    stream_add_mapping(capture->stream, PERF_RECORD_MISC_USER, mapping, &id, origin);
}

static struct build_id read_file_identity(struct cursor *cursor, uint16_t misc, struct task_mapping *mapping)
{
    if (misc & MISC_MMAP_BUILD_ID) {
        const uint8_t size = cursor_u8(cursor);
        cursor_skip(cursor, 3);
        return build_id_from_bytes(span_slice(cursor_take(cursor, BUILD_ID_RECORDED_SIZE), 0, size));
    }
    mapping->device_major = cursor_u32(cursor);
    mapping->device_minor = cursor_u32(cursor);
    mapping->inode = cursor_u64(cursor);
    mapping->inode_generation = cursor_u64(cursor);
    return (struct build_id){0};
}

void process_capture_add_mapping(struct process_capture *capture, const struct perf_event_header *header,
                                 struct span fields, struct origin origin)
{
    struct cursor cursor = cursor_over(fields, false);
    origin.pid = cursor_u32(&cursor);
    origin.tid = cursor_u32(&cursor);
    struct task_mapping mapping = {.protection =
                                       header->misc & MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC,
                                   .flags = MAP_PRIVATE};
    mapping.start = cursor_u64(&cursor);
    mapping.size = cursor_u64(&cursor);
    mapping.offset = cursor_u64(&cursor);
    struct build_id id = {0};
    if (header->type == PERF_RECORD_MMAP2) {
        id = read_file_identity(&cursor, header->misc, &mapping);
        mapping.protection = cursor_u32(&cursor);
        mapping.flags = cursor_u32(&cursor);
    }
    mapping.path = span_of_string(cursor_string(&cursor));
    add_mapping(capture, &mapping, id, origin.pid, &origin);
}

void process_capture_add_inner_pid(struct process_capture *capture, const struct origin *process)
{
    const struct embedded pids = {.kind = EMBEDDED_KIND_INNER_PID,
                                  .time = process->time,
                                  .pid = (int32_t)process->pid,
                                  .inner_pid = task_inner_pid((int)process->pid)};
    if (pids.inner_pid)
        stream_add_embedded(capture->stream, &pids);
}

void process_capture_add_running(struct process_capture *capture, int pid, uint64_t time)
{
    const struct origin process = {.pid = (uint32_t)pid, .tid = (uint32_t)pid, .time = time};
    struct buffer text = {0};
    id_list tids = {0};
    tasks_list_threads(pid, &tids);
    array_for_each (tid, &tids) {
        if (machine_read(&text, "/proc/%d/task/%d/comm", pid, *tid) && text.size)
            stream_add_name(capture->stream, span_slice(buffer_span(&text), 0, text.size - 1),
                            &(struct origin){.pid = process.pid, .tid = (uint32_t)*tid, .time = time});
    }
    process_capture_add_inner_pid(capture, &process);
    array_for_each (tid, &tids) {
        if (!machine_read(&text, "/proc/%d/task/%d/maps", pid, *tid) || !text.size)
            continue; /* a first thread that has ended before the others shows no mappings */
        struct task_mapping mapping;
        for (struct span maps = buffer_span(&text); task_mapping_take(&maps, &mapping);)
            add_mapping(capture, &mapping, (struct build_id){0}, (uint32_t)*tid, &process);
        break;
    }
    array_deinit(&tids);
    buffer_deinit(&text);
}
