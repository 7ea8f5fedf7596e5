/* Infers the architecture of a recording that has lost the part which names it. A zeroed guess knows nothing.
 */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/recording.h"

struct arch_guess {
    size_t binaries_seen;
};

/* The kernel's architecture, from a sample and the binaries mapped so far. ARCH_UNKNOWN if they do not tell.
 */
enum arch arch_guess_update(struct arch_guess *guess, const struct sample *sample,
                            struct binary_set *binaries, const struct search_options *search);
