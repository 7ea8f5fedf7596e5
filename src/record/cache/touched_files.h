/* Follows the recording as it is written, and has each file that a sample touches put into the build-id
 * cache while its process is likely to live. Every function takes null, for a recorder without a cache. */
#pragma once

#include "base/arch.h"
#include "base/warnings.h"
#include "perfdata/records.h"
#include "perfdata/sample.h"
#include "record/options.h"

/* Null unless the options ask for the cache. */
struct touched_files *touched_files_create(const struct record_options *options, enum arch kernel_arch);
void touched_files_destroy(struct touched_files *files);

/* Each record other than a sample. */
void touched_files_note_record(struct touched_files *files, const struct record *record);
/* `chain` is the one that is written. A host may unwind a snapshot into any file of the process. */
void touched_files_note_sample(struct touched_files *files, const struct sample *sample, struct span chain,
                               bool has_snapshot);
/* After each pass over the rings, even one that found nothing. */
void touched_files_end_round(struct touched_files *files, bool is_in_time_order);

/* As copier_finish(). */
void touched_files_finish(struct touched_files *files, int signals, struct warnings *warnings);
