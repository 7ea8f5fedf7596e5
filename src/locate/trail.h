/* The record of one search for a file: every place that was tried, and what came of it. `doctor` shows
 * trails, and an archive stores them with the files that they found. */
#pragma once

#include "base/array.h"
#include "locate/binary.h"

enum purpose {
    PURPOSE_CODE,
    PURPOSE_DEBUG,
    PURPOSE_COMPANION,
    PURPOSE_KALLSYMS, /* or System.map; the only purpose for which several files may be taken */
    PURPOSE_COUNT,
};

enum verdict {
    VERDICT_TAKEN,
    VERDICT_ABSENT,
    VERDICT_UNREADABLE,
    VERDICT_WRONG_FORMAT,
    VERDICT_OTHER_MACHINE,
    VERDICT_NO_CODE,
    VERDICT_NO_DEBUG_INFO,
    VERDICT_UNPROVEN, /* a file of the host's, with nothing to tie it to the recording */
    VERDICT_NO_ADDRESSES,
    VERDICT_OTHER_KERNEL,
    VERDICT_OTHER_BUILD, /* this and all that follow are mismatches */
    VERDICT_OTHER_INODE,
    VERDICT_OTHER_SIZE,
    VERDICT_NEWER,
    VERDICT_OTHER_CODE,
    VERDICT_SHARED_PATH,
    VERDICT_COUNT,
};

struct attempt {
    char *place; /* a path, or words for a place that has none */
    enum verdict verdict;
    struct build_id build_id; /* of the file that was there */
    struct span content;      /* if it was taken */
};

struct trail {
    enum purpose purpose;
    char *name; /* by which a companion was asked for; else null */
    ARRAY(struct attempt) attempts;
    struct elf_image *image; /* owned; null if none was taken */
};

/* One word each, for archives and JSON. */
const char *purpose_word(enum purpose purpose);
const char *verdict_word(enum verdict verdict);
/* What follows the place in a message, such as "not there". */
const char *verdict_text(enum verdict verdict);

/* Takes over `place`. The result is valid until the next call. */
struct attempt *trail_add(struct trail *trail, char *place, enum verdict verdict);
/* Drops the attempts from `first` on that found nothing to speak of, for places not worth a mention. */
void trail_forget_absent(struct trail *trail, size_t first);
void trail_deinit(struct trail *trail);

/* Each gives the first such attempt, or null. */
const struct attempt *trail_taken(const struct trail *trail);
const struct attempt *trail_mismatch(const struct trail *trail);

bool trail_met_other_format(const struct trail *trail);

/* The searches made for `binary` so far: one for each purpose but that of companions, which come last. Null
 * past the end. Only while no other thread is searching. */
const struct trail *binary_trail(const struct binary *binary, size_t index);

enum {
    TRAIL_CODE,
    TRAIL_DEBUG,
    TRAIL_KALLSYMS,
    TRAIL_FIRST_COMPANION,
};
