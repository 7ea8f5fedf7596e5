/* An archive's list of trails, as docs/archives.md describes it. With it, a search for a file ends as it did
 * where the archive was made. */
#pragma once

#include "base/buffer.h"
#include "locate/trail.h"

#define MANIFEST_NAME "manifest"

struct stored_attempt {
    const char *place;
    const char *member; /* null unless the file was taken */
    enum verdict verdict;
    struct build_id build_id;
};

/* A trail is its heading and then each of its attempts. */
void manifest_append_heading(struct buffer *text, const struct binary *binary, const struct trail *trail);
void manifest_append_attempt(struct buffer *text, const struct stored_attempt *attempt);

/* From the folder of an unpacked archive. */
struct manifest *manifest_read(const char *folder, struct error *error);
void manifest_destroy(struct manifest *manifest);

/* What was stored for the search that `trail` is about to record. Thread-safe. */
const struct stored_attempt *manifest_find(const struct manifest *manifest, const struct binary *binary,
                                           const struct trail *trail, size_t *count);
