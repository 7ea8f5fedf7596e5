/* GNU build-ids. A zeroed one means "none". */
#pragma once

#include "base/span.h"

enum {
    BUILD_ID_MAX_SIZE = 32,
    BUILD_ID_RECORDED_SIZE = 20, /* all that perf.data has room for */
};

struct build_id {
    uint8_t size;
    uint8_t bytes[BUILD_ID_MAX_SIZE]; /* zero past `size` */
};

struct build_id_text {
    char hex[BUILD_ID_MAX_SIZE * 2 + 1];
};

/* All-zero bytes give none. */
struct build_id build_id_from_bytes(struct span bytes);
/* Searches ELF notes: a PT_NOTE segment with its alignment, or /sys/kernel/notes with 4. */
struct build_id build_id_from_notes(struct span notes, uint64_t alignment, bool swap);
struct build_id_text build_id_format(const struct build_id *id);

/* Whether both exist and name the same build. perf cuts long ids to 20 bytes, and old versions pad short
 * ones. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);
