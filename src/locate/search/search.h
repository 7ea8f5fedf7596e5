/* One search in progress: candidates are offered one by one, judged, and noted in the trail. Once the right
 * file is in hand, further offers cost nothing, so a list of places reads straight through. */
#pragma once

#include "locate/private.h"

/* Who speaks for a candidate. It matters most where there is no build-id to compare. */
enum trust {
    TRUST_GIVEN, /* the user put it there, or the recorder did: a copy, with its own inode and times */
    TRUST_HOST,  /* it lies at the recorded path of this machine, so it should be the very file that ran */
    TRUST_GUESS, /* nobody: it needs proof, and is no mismatch without */
};

struct file_search {
    struct binary_files *files;
    struct trail *trail;
    struct build_id id; /* what the file must have; none if that is unknown */
    uint32_t checksum;  /* from .gnu_debuglink, for a debug file without an id */
    companion_test *test;
    const void *test_context;
    bool is_done;
};

/* Begins with what an archive stored, if there is one. */
void search_replay(struct file_search *search);

/* `root` as for file_open_regular(). */
void search_try(struct file_search *search, enum trust trust, const char *root, const char *format, ...)
    PRINTF_LIKE(4);
void search_try_bytes(struct file_search *search, enum trust trust, const char *place, struct span bytes);

/* Whether this machine's own files may be looked at: not when reading an archive. */
static inline bool search_may_use_host(const struct binary_set *set)
{
    return !set->options.archive_dir;
}

/* Without the slashes at its end. */
static inline size_t folder_length(const char *folder)
{
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    return length;
}

/* How a candidate appears in a trail. Free it. */
char *place_name(const struct binary_set *set, const char *root, const char *path);
/* Why a file could not be opened, from errno. */
enum verdict verdict_from_errno(void);

/* 0 for a stripped file or none, DETAIL_FULL for one with DWARF. */
int debug_detail(const struct elf_image *image);

enum {
    DETAIL_FULL = 4,
};
