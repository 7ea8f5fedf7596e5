/* One set of binaries as the library's caller sees it: its modules, its frames and their symbols. */
#pragma once

#include "base/arena.h"
#include "store/names.h"

#include <unspool/unspool.h>

struct catalog {
    const struct unspool *session;
    struct binary_set *binaries;
    ARRAY(const struct public_module *) modules; /* by index */
    const char *sources[UINT8_MAX + 1];          /* by `via` */
    struct arena arena;

    /* From the first name on. */
    struct stacks *places;
    struct names *names;
    ARRAY(uint32_t) place_numbers;
    ARRAY(const struct unspool_symbol *) symbols; /* by the number of the named place */
};

struct public_module {
    struct unspool_module visible;
    struct catalog *catalog;
    struct binary *binary;
};

struct public_stack {
    struct unspool_stack visible;
    ARRAY(struct unspool_frame) frames;
};

/* Borrows both. */
void catalog_init(struct catalog *catalog, const struct unspool *session, struct binary_set *binaries);
/* Accepts a zeroed one. */
void catalog_deinit(struct catalog *catalog);

void catalog_publish_frames(struct catalog *catalog, const struct frame *frames, size_t count,
                            struct unspool_frame *results);
void catalog_publish_stack(struct catalog *catalog, const struct unwound *unwound,
                           struct public_stack *stack);
