/* What names kernel frames later: the places, build-ids and symbols of the kernel and its modules. */
#pragma once

#include "base/warnings.h"
#include "record/capture/stream.h"

struct kernel_capture *kernel_capture_create(struct stream *stream, struct warnings *warnings);
void kernel_capture_destroy(struct kernel_capture *kernel);

/* Before a sample is written: embeds the symbols of its kernel frames that are not in the recording yet.
 * `chain` is the sample's, with its context markers. */
void kernel_capture_note(struct kernel_capture *kernel, struct span chain, uint64_t time);
/* With the fields of each KSYMBOL record of the kernel's. */
void kernel_capture_note_ksymbol(struct kernel_capture *kernel, struct span fields, uint64_t time);
