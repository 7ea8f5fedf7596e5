/* What a file that starts in the middle of a recording must be told first: names, mappings, the vDSO, kernel
 * symbols and BPF programs.
 *
 * The records that said so are kept as they came, and dropped once no sample can need them. The recording is
 * divided into epochs, and a file may start with any epoch that has not been given up. */
#pragma once

#include "base/buffer.h"
#include "perfdata/writer.h"

/* `is_of_this_machine`: the records' threads can be asked after. */
struct sideband *sideband_create(uint64_t sample_type, bool is_of_this_machine);
void sideband_destroy(struct sideband *sideband);

/* Every record of the recording, in its order. They need not be trusted. */
void sideband_note(struct sideband *sideband, const struct span *pieces, size_t count);

/* Starts a new epoch, and returns its number. The first is zero. */
uint32_t sideband_next_epoch(struct sideband *sideband);
void sideband_give_up_before(struct sideband *sideband, uint32_t epoch);

/* Writes what the records of `epoch` and later ones depend on. */
void sideband_write(const struct sideband *sideband, uint32_t epoch, struct writer *writer);
