/* Finds a source file that debug information names, and tells whether it is the one that was compiled. */
#pragma once

#include "base/buffer.h"
#include "locate/binary.h"

#include <time.h>

struct path_mapping {
    const char *from, *to;
};

/* Borrowed. They are searched in this order, then the path itself, and then debuginfod. */
struct source_search {
    const struct path_mapping *mappings;
    size_t mapping_count;
    const char *const *folders; /* for ever shorter ends of the path */
    size_t folder_count;
    const char *const *sysroots;
    size_t sysroot_count;
};

/* What the binary knows of the file. All but `path` may be zero. */
struct source_evidence {
    const char *path; /* untrusted */
    struct binary *binary;
    struct span md5;
    struct timespec built_by;
    const uint32_t *code_lines; /* lines that have instructions */
    size_t code_line_count;
    const char *function;   /* one that is defined there, */
    uint32_t function_line; /* and where */
};

enum source_state {
    SOURCE_MISSING,
    SOURCE_DIFFERS,
    SOURCE_NEWER,      /* it was written after the binary, and nothing else speaks against it */
    SOURCE_UNVERIFIED, /* nothing does, but there is no checksum */
    SOURCE_VERIFIED,
};

struct source_file {
    enum source_state state;
    char *found_at; /* null if it is missing */
    bool is_copy;   /* it is not at the path that the binary has */
    char *doubt;    /* for SOURCE_DIFFERS and SOURCE_NEWER: words to follow the file's name */
    struct buffer text;
    ARRAY(size_t) line_starts;
};

/* Takes the first candidate that matches, or else the least doubtful. */
void source_file_find(struct source_file *file, const struct source_search *search,
                      const struct source_evidence *evidence);
void source_file_deinit(struct source_file *file);

/* Untrusted bytes, without the line's end; null if there is no such line. They count from one. */
static inline const char *source_file_line(const struct source_file *file, uint32_t line)
{
    return line - 1 < file->line_starts.count
               ? (const char *)file->text.data + file->line_starts.items[line - 1]
               : NULL;
}
