/* A look through the whole recording, before any file is sought, for paths that stand for several files. */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/reader.h"

/* If there are any, `binaries` learns of all that is mapped, and where it was sampled. The reader must be at
 * its start, and is left there. A stream is not looked at. */
void survey_shared_paths(struct reader *reader, struct binary_set *binaries, bool may_use_thread);
