#include "perfdata/records.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MAJOR_BITS = 12,
    MINOR_BITS = 20,
    CLASSIC_MINOR_BITS = 8,
};

/* Once any session has asked for build-ids, Linux's perf_event_mmap_output() may leave their flag on in the
 * records of other sessions, which hold a device and an inode all the same. An id's size lies where the major
 * number does, so a disk of major 8 passes for an id of 8 bytes: only its small numbers give it away. */
static bool holds_device(struct cursor identity)
{
    const uint32_t major = cursor_u32(&identity), minor = cursor_u32(&identity);
    const uint64_t inode = cursor_u64(&identity), generation = cursor_u64(&identity);
    if (major >> MAJOR_BITS || minor >> MINOR_BITS || generation > UINT32_MAX)
        return false;
    return !major || major > BUILD_ID_RECORDED_SIZE || (inode && !(minor >> CLASSIC_MINOR_BITS));
}

static void decode_file_identity(struct cursor *body, uint16_t misc, struct mmap_record *mmap)
{
    if (misc & MISC_MMAP_BUILD_ID && !holds_device(*body)) {
        const uint8_t size = cursor_u8(body);
        cursor_skip(body, 3);
        mmap->build_id = build_id_from_bytes(span_slice(cursor_take(body, BUILD_ID_RECORDED_SIZE), 0, size));
        return;
    }
    mmap->device_major = cursor_u32(body);
    mmap->device_minor = cursor_u32(body);
    mmap->inode = cursor_u64(body);
    mmap->inode_generation = cursor_u64(body);
}

bool mmap_record_decode(const struct record *record, struct mmap_record *mmap)
{
    struct cursor body = record_body(record);
    *mmap = (struct mmap_record){.is_executable = !(record->misc & MISC_MMAP_DATA)};
    mmap->pid = (int32_t)cursor_u32(&body);
    mmap->tid = (int32_t)cursor_u32(&body);
    mmap->start = cursor_u64(&body);
    if (__builtin_add_overflow(mmap->start, cursor_u64(&body), &mmap->end))
        mmap->end = UINT64_MAX;
    mmap->offset = cursor_u64(&body);
    if (record->type == PERF_RECORD_MMAP2) {
        decode_file_identity(&body, record->misc, mmap);
        const uint32_t protection = cursor_u32(&body);
        /* Tools that make up mappings may leave it out. `perf inject --jit` puts a file's mode here. */
        if (protection && !S_ISREG(protection))
            mmap->is_executable = protection & PROT_EXEC;
        const uint32_t flags = cursor_u32(&body);
        mmap->is_shared = flags & MAP_SHARED;
        mmap->is_on_huge_pages = flags & MAP_HUGETLB;
    }
    mmap->path = cursor_string(&body);
    return !body.failed;
}

bool comm_record_decode(const struct record *record, struct comm_record *comm)
{
    struct cursor body = record_body(record);
    comm->pid = (int32_t)cursor_u32(&body);
    comm->tid = (int32_t)cursor_u32(&body);
    comm->is_exec = record->misc & MISC_COMM_EXEC;
    comm->name = cursor_string(&body);
    return !body.failed;
}

bool task_record_decode(const struct record *record, struct task_record *task)
{
    struct cursor body = record_body(record);
    task->pid = (int32_t)cursor_u32(&body);
    task->parent_pid = (int32_t)cursor_u32(&body);
    task->tid = (int32_t)cursor_u32(&body);
    task->parent_tid = (int32_t)cursor_u32(&body);
    return !body.failed;
}

bool ksymbol_record_decode(const struct record *record, struct ksymbol_record *symbol)
{
    struct cursor body = record_body(record);
    symbol->start = cursor_u64(&body);
    const bool wraps = __builtin_add_overflow(symbol->start, cursor_u32(&body), &symbol->end);
    cursor_skip(&body, sizeof(uint16_t)); /* its type */
    symbol->is_unregistered = cursor_u16(&body) & KSYMBOL_UNREGISTER;
    symbol->name = cursor_string(&body);
    return !body.failed && !wraps;
}

bool build_id_record_decode(const struct record *record, struct build_id_record *entry)
{
    struct cursor body = record_body(record);
    cursor_skip(&body, sizeof(int32_t)); /* the machine's pid */
    const struct span bytes = cursor_take(&body, BUILD_ID_RECORDED_SIZE);
    const uint8_t size = cursor_u8(&body);
    cursor_skip(&body, 3);
    entry->id = build_id_from_bytes(record->misc & MISC_BUILD_ID_SIZE ? span_slice(bytes, 0, size) : bytes);
    entry->path = cursor_string(&body);
    return !body.failed;
}
