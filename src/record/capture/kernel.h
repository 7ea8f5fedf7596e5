/* What names kernel frames later: the places, build-ids and symbols of the kernel and its modules. */
#pragma once

#include "base/warnings.h"
#include "record/capture/stream.h"

/* If it `may_lag`, nothing is read before the first sample in the kernel, and nothing waits for that. */
struct kernel_capture *kernel_capture_create(struct stream *stream, bool may_lag, struct warnings *warnings);
void kernel_capture_destroy(struct kernel_capture *kernel);

/* Whether the symbols of samples that were noted are still being read. This and the next take null. */
bool kernel_capture_is_behind(const struct kernel_capture *kernel);
/* Embeds those if they have been read by now, or else if it `waits`. */
void kernel_capture_catch_up(struct kernel_capture *kernel, bool waits);

/* Before a sample is written: embeds the symbols of its kernel frames that are not in the recording yet.
 * `chain` is the sample's, with its context markers. */
void kernel_capture_note(struct kernel_capture *kernel, struct span chain, uint64_t time);
/* With the fields of each KSYMBOL record of the kernel's. */
void kernel_capture_note_ksymbol(struct kernel_capture *kernel, struct span fields, uint64_t time);
