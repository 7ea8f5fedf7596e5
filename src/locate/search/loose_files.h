/* Every ELF file under the debug folders, by build-id and by name. The folders are walked once, when the
 * first question comes. A zeroed index is ready. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/once.h"
#include "locate/binary_set.h"

struct loose_file {
    uint64_t key;
    const char *path;
};

struct loose_files {
    struct once once;
    ARRAY(struct loose_file) entries;
    struct arena paths;
};

/* The files with that `id`, or if it has none, with that `name`; ordered by folder, then by path. */
const struct loose_file *loose_files_find(struct loose_files *files, const struct search_options *options,
                                          const struct build_id *id, const char *name,
                                          struct warnings *warnings, size_t *count);
/* After that: the files without an id whose code is laid out like that of `image`. */
const struct loose_file *loose_files_like(const struct loose_files *files, const struct elf_image *image,
                                          size_t *count);
void loose_files_deinit(struct loose_files *files);
