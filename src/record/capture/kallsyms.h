/* The running kernel's functions. All of them would add a megabyte to a recording, so each is given out
 * once, when a sample first needs it. A zeroed table is empty. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

struct kallsyms_entry {
    uint64_t address;
    uint32_t text; /* where the rest of its line starts in `texts` */
    bool is_given;
};

struct kallsyms {
    ARRAY(struct kallsyms_entry) entries; /* by address */
    struct buffer texts;
    const char *start_name; /* "_text" or "_stext" */
    uint64_t start, end;    /* of the kernel's own code */

    bool is_open, is_whole;
    int descriptor;       /* of /proc/kallsyms, while it is open */
    struct buffer unread; /* the start of its next line */
};

/* Quick. False if /proc/kallsyms is missing or hides its addresses. */
bool kallsyms_is_readable(void);

/* The kernel's own code comes first, and may take only a third of the lines. */
enum kallsyms_extent {
    KALLSYMS_OWN_CODE,
    KALLSYMS_ALL,
};

/* Reads on in /proc/kallsyms, which takes a slow board most of a second, in a thread of its own. The table is
 * that thread's until the reading is finished. */
struct kallsyms_reading *kallsyms_start_reading(struct kallsyms *table, enum kallsyms_extent extent);
bool kallsyms_is_read(const struct kallsyms_reading *reading);
/* Waits for it and frees it. Appends to `lines` those that mark the bounds of the code. */
void kallsyms_finish_reading(struct kallsyms_reading *reading, struct buffer *lines);
void kallsyms_deinit(struct kallsyms *table);

/* Of a function that starts at `address`; else empty. */
struct span kallsyms_name_at(const struct kallsyms *table, uint64_t address);

/* Appends a line for each name of the function at `address`, unless they were given before. */
void kallsyms_give(struct kallsyms *table, uint64_t address, struct buffer *lines);
