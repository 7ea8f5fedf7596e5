/* The binaries of named frames, which outlast the recordings that they were met in. */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "locate/binary_set.h"

/* What outputs need of a binary. One stands for the same file in all recordings. */
struct named_binary {
    enum binary_kind kind;
    const char *path;
    const char *short_name;   /* such as "libc.so.6" or "[kernel]" */
    struct build_id build_id; /* of the file that was used, or else as recorded */
    uint64_t base;            /* the address that its file gives its first byte; zero if unknown */
    uint32_t number;          /* 0, 1, 2... */
    struct binary *open;      /* null unless the recording that is being named has it */
};

/* A zeroed one is empty. */
struct named_binaries {
    struct interner keys;
    ARRAY(struct named_binary *) all;

    /* Of the recording that is being named. */
    ARRAY(struct named_binary *) open; /* by index */
    struct table repeats;              /* by the number of the first that looks the same */
};

void named_binaries_deinit(struct named_binaries *binaries);
/* Their recording is about to close. */
void named_binaries_close(struct named_binaries *binaries);

/* Its paths are kept in `strings`. */
const struct named_binary *named_binaries_add(struct named_binaries *binaries, struct interner *strings,
                                              struct binary *binary);

/* What its `short_name` is. */
const char *short_name_of_binary(const struct binary *binary);
