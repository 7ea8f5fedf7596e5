/* Copies mapped files to the build-id cache on its own thread, so that no disk holds up the recording. */
#pragma once

#include "base/warnings.h"
#include "process/address_space.h"

struct copier *copier_create(uint64_t limit);
void copier_destroy(struct copier *copier);

/* `mapping` is of a file with a build-id, in thread `tid`. False if that shows the file no longer. */
bool copier_add(struct copier *copier, int32_t tid, const struct mapping *mapping);

/* Waits for all copies, but not for long once `signals` has asked to stop. Tells what was not kept. */
void copier_finish(struct copier *copier, int signals, struct warnings *warnings);
