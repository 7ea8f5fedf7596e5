/* Writes what processes are called and have mapped, with what a later host cannot find out for itself. */
#pragma once

#include "record/capture/file_ids.h"
#include "record/capture/vdso.h"

#include <linux/perf_event.h>

struct process_capture {
    struct stream *stream;
    bool keeps_data_mappings; /* those of files */
    bool keeps_all_mappings;  /* samples hold addresses of data */
    struct file_ids file_ids;
    struct vdsos vdsos;
};

void process_capture_init(struct process_capture *capture, struct stream *stream, bool keeps_data_mappings);
void process_capture_deinit(struct process_capture *capture);

/* From /proc. `time` is zero for a process that is older than the recording. */
void process_capture_add_running(struct process_capture *capture, int pid, uint64_t time);
/* After the FORK record of a new process. */
void process_capture_add_inner_pid(struct process_capture *capture, const struct origin *process);
/* The kernel's MMAP or MMAP2 record. */
void process_capture_add_mapping(struct process_capture *capture, const struct perf_event_header *header,
                                 struct span fields, struct origin origin);
