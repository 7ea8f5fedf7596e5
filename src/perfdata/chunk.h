/* The memory that records live in: counted blocks, so that a record is never copied on its way to a worker.
 *
 * A pool keeps the resident size bounded however much its users hold. Pages of mapped files are dropped now
 * and then, and come back if touched; blocks past the heap's budget live in temporary files. Only one thread
 * may make, retain and release chunks. */
#pragma once

#include "base/span.h"

enum {
    CHUNK_BLOCK_SIZE = 1 << 20,
    CHUNK_SWEEP_PERIOD = 16 << 20,
};

struct chunk_pool {
    struct chunk *in_files; /* all that a file backs, newest first */
    struct chunk *spare;    /* heap blocks to use again */
    uint64_t file_bytes, heap_bytes;
    uint64_t bytes_since_sweep;
    bool is_frugal; /* it turns tight once the process has grown large */
    bool is_tight;  /* it keeps far fewer pages mapped, and so maps more of them twice */
};

struct chunk {
    uint8_t *data;
    size_t size, references;
    bool is_in_file;
    struct chunk_pool *pool;
    struct chunk *next, **link;
};

/* All of the pool's chunks must have been released. A zeroed pool is empty. */
void chunk_pool_deinit(struct chunk_pool *pool);
void chunk_pool_sweep(struct chunk_pool *pool);

/* Tells the pool that about this many bytes of its chunks were touched. */
static inline void chunk_pool_touched(struct chunk_pool *pool, size_t size)
{
    pool->bytes_since_sweep += size;
    if (pool->bytes_since_sweep >= (uint64_t)CHUNK_SWEEP_PERIOD >> pool->is_tight)
        chunk_pool_sweep(pool);
}

/* A read-only part of a file, from a page boundary. Null, with errno set, on failure. */
struct chunk *chunk_map(struct chunk_pool *pool, int descriptor, uint64_t offset, size_t size);
/* CHUNK_BLOCK_SIZE bytes to fill. */
struct chunk *chunk_allocate(struct chunk_pool *pool);
void chunk_destroy(struct chunk *chunk);

static inline struct chunk *chunk_retain(struct chunk *chunk)
{
    chunk->references++;
    return chunk;
}

static inline void chunk_release(struct chunk *chunk)
{
    if (chunk && --chunk->references == 0)
        chunk_destroy(chunk);
}
