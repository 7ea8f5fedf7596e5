/* What the recorder puts into a perf.data beyond what perf defines. It travels in records of a type that perf
 * has retired and skips, RECORD_HEADER_EVENT_TYPE. docs/recording.md specifies the encoding. */
#pragma once

#include "base/buffer.h"
#include "perfdata/records.h"

enum {
    EMBEDDED_VERSION = 1,
    EMBEDDED_MAX_SIZE = 65504, /* of the bytes in one record */
};

enum embedded_kind {
    EMBEDDED_KIND_NONE = 0,         /* not the recorder's, damaged, or of a kind that is safe to skip */
    EMBEDDED_KIND_VDSO = 1,         /* one whole ELF image; a 64-bit kernel may have a 32-bit one too */
    EMBEDDED_KIND_KALLSYMS = 2,     /* more lines of /proc/kallsyms, ahead of the samples that need them */
    EMBEDDED_KIND_INNER_PID = 3,    /* the pid that a process has inside its container */
    EMBEDDED_KIND_TRACING_DATA = 5, /* a u32 of how many bytes of it are left, and the next of those */
    EMBEDDED_KIND_TOO_NEW = -1,     /* of a later version of the encoding */
};

struct embedded {
    enum embedded_kind kind;
    struct span bytes; /* of any kind but an inner pid; borrowed */
    uint64_t time;     /* with the pids: that of the process's FORK record; zero if it is older */
    int32_t pid, inner_pid;
};

/* Replaces the contents of `record`. */
void embedded_encode(const struct embedded *embedded, struct buffer *record);
/* `body` is what follows the header of a RECORD_HEADER_EVENT_TYPE. */
struct embedded embedded_decode(struct span body, bool swap);
/* The same for any record. */
struct embedded embedded_in(const struct record *record);
