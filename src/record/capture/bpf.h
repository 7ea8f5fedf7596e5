/* KSYMBOL records for the BPF programs that the kernel does not tell of: those that were loaded before the
 * recording, or by a task that is not recorded. Listing them takes CAP_SYS_ADMIN. */
#pragma once

#include "base/table.h"
#include "record/capture/kallsyms.h"
#include "record/capture/stream.h"

struct bpf_function {
    uint64_t start, load_time;
    uint32_t size, program;
    bool is_written; /* and no record of the kernel's has taken over */
    char *name;
};

/* Zeroed but for its stream, it knows of no program. */
struct bpf_capture {
    struct stream *stream;
    ARRAY(struct bpf_function) functions;
    struct table programs;  /* by id: the number of the last scan that saw it */
    struct table announced; /* by start: when the kernel told of code there */
    uint64_t scans;
};

void bpf_capture_deinit(struct bpf_capture *bpf);

/* At the start: notes the programs, which may be gone by the time that kallsyms has been read. */
void bpf_capture_list(struct bpf_capture *bpf);
/* Once, after that: writes them, with the full names that `symbols` has. */
void bpf_capture_write_listed(struct bpf_capture *bpf, const struct kallsyms *symbols);
/* From then on: writes what has changed, dated no earlier than `time`. */
void bpf_capture_scan(struct bpf_capture *bpf, uint64_t time);
/* With the fields of each KSYMBOL record of the kernel's. */
void bpf_capture_note(struct bpf_capture *bpf, struct span fields, uint64_t time);
