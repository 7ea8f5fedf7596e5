/* Where the stream begins: it reads records in time order, keeps threads and binaries up to date with them,
 * and gives each sample with its `record` and `task`. It outlives the other stages. */
#pragma once

#include "resolve/stages/stage.h"

/* It keeps the summary's `arch`, and at the end sets its figures on the whole recording. */
struct source *source_open(const struct resolver_options *options, struct resolver_summary *summary,
                           struct warnings *warnings, struct error *error);
void source_close(struct source *source);

struct stage *source_stage(struct source *source);
/* From now on it gives the records that tell of waits too, each with its thread's `task->comm`. */
void source_give_thread_changes(struct source *source);
/* From now on it gives PULLED_RENEWAL when its tables are crowded, or soon after it is hastened. */
void source_give_renewals(struct source *source);
void source_hasten_renewal(struct source *source);
/* Either of these, once no sample is on its way. */
void source_renew(struct source *source);
void source_forget(struct source *source);
/* After PULLED_END, and only if the options ask for stitching. */
void source_rewind(struct source *source);

const struct reader *source_reader(const struct source *source);
struct binary_set *source_binaries(const struct source *source);
