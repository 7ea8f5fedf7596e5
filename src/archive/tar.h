/* The header blocks of tar files: POSIX's format, with GNU's way to give sizes from 8 GB up. */
#pragma once

#include "base/span.h"

enum {
    TAR_BLOCK_SIZE = 512,
    TAR_NAME_SIZE = 100,
    TAR_PREFIX_SIZE = 155,
};

enum tar_type {
    TAR_FILE = '0',
    TAR_HARD_LINK = '1',
    TAR_LONG_LINK = 'K', /* the content is the next member's link, */
    TAR_LONG_NAME = 'L', /* its name, */
    TAR_EXTENDED = 'x',  /* or lines of its attributes */
};

struct tar_header {
    char name[TAR_PREFIX_SIZE + 1 + TAR_NAME_SIZE + 1];
    char link[TAR_NAME_SIZE + 1];
    uint64_t size;
    char type; /* enum tar_type, or one that is of no use here */
};

/* False unless `block` is a header with the right checksum. */
bool tar_header_decode(struct span block, struct tar_header *header);
/* A regular file that belongs to nobody and has no date, so that equal contents give equal archives. `name`
 * has at most TAR_NAME_SIZE bytes. */
void tar_header_encode(const char *name, uint64_t size, uint8_t block[TAR_BLOCK_SIZE]);

static inline size_t tar_padding(uint64_t size)
{
    return (size_t)(-size % TAR_BLOCK_SIZE);
}
