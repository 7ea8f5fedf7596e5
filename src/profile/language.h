/* Which compiler's flags apply to a binary. */
#pragma once

#include "base/table.h"
#include "locate/binary.h"

enum language {
    LANGUAGE_C, /* and all else that gcc and clang compile, and whatever is not recognised */
    LANGUAGE_GO,
    LANGUAGE_OCAML,
    LANGUAGE_RUST,
};

/* It may search all of the binary's strings. */
enum language language_of(struct binary *binary);

/* The same, once for each binary of a recording. `known` starts empty. */
enum language language_remembered(struct table *known, struct binary *binary);
