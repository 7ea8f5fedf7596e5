/* Records, and decoders for those that describe tasks and their memory. Strings borrow from the record. */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"
#include "perfdata/chunk.h"
#include "perfdata/format.h"

/* The type of a piece of the bytes that follow some records outside their stated size. It has no header. */
#define RECORD_PAYLOAD UINT32_MAX

struct record {
    uint32_t type;
    uint16_t misc;
    bool swap;           /* it is not in the host's byte order */
    uint64_t time;       /* zero if it has none */
    struct span bytes;   /* header and all */
    struct chunk *chunk; /* retain it to keep the bytes */
};

/* Sets `type` and `misc`, and returns the size that the header at `data` states. */
static inline size_t record_read_header(struct record *record, const uint8_t *data)
{
    struct cursor header = cursor_over((struct span){data, RECORD_HEADER_SIZE}, record->swap);
    record->type = cursor_u32(&header);
    record->misc = cursor_u16(&header);
    return cursor_u16(&header);
}

static inline struct cursor record_body(const struct record *record)
{
    return (struct cursor){record->bytes, RECORD_HEADER_SIZE, record->swap, false};
}

struct mmap_record {
    int32_t pid, tid;
    uint64_t start, end, offset;
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation;
    struct build_id build_id;
    bool is_executable;
    bool is_shared, is_on_huge_pages; /* false where the record does not tell */
    const char *path;
};

struct comm_record {
    int32_t pid, tid;
    bool is_exec;
    const char *name;
};

/* FORK and EXIT. */
struct task_record {
    int32_t pid, parent_pid, tid, parent_tid;
};

/* Code that the kernel has generated, or is about to free: a BPF program, or a trampoline. */
struct ksymbol_record {
    uint64_t start, end;
    bool is_unregistered;
    const char *name;
};

struct build_id_record {
    struct build_id id;
    const char *path;
};

/* Each is false if the record is too short for its type. */
bool mmap_record_decode(const struct record *record, struct mmap_record *mmap);
bool comm_record_decode(const struct record *record, struct comm_record *comm);
bool task_record_decode(const struct record *record, struct task_record *task);
bool ksymbol_record_decode(const struct record *record, struct ksymbol_record *symbol);
bool build_id_record_decode(const struct record *record, struct build_id_record *entry);
