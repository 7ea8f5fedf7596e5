/* The fields of tracepoint samples as text, by the formats in the recording. It belongs to one thread. */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "locate/binary_set.h"
#include "perfdata/recording.h"

/* Both are borrowed. The formats are read when the first sample needs them. */
struct tracepoints *tracepoints_create(const struct recording *recording, struct warnings *warnings);
void tracepoints_destroy(struct tracepoints *tracepoints);

/* Lets fields that point to kernel functions show their names. Without it, they show addresses. */
void tracepoints_use_binaries(struct tracepoints *tracepoints, struct binary_set *binaries);

/* Appends what `perf script` prints as the field `trace`, as one printable line without its end.
 * False, with nothing appended, if the sample is not of a tracepoint whose format is known. */
bool tracepoints_append_fields(struct tracepoints *tracepoints, const struct sample *sample,
                               struct buffer *text);
