#include "perfdata/chunk.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HEAP_BUDGET = 48 << 20,
    /* The oldest chunks, which are needed soonest, keep this much mapped; the rest lose their pages each time
     * that the period has been touched. */
    KEPT_MAPPED = 20 << 20,
    FRUGAL_RESIDENT_KB = 46 << 10,
    FAULT_AROUND_SIZE = 64 << 10,
};

void chunk_pool_deinit(struct chunk_pool *pool)
{
    while (pool->spare) {
        struct chunk *chunk = pool->spare;
        pool->spare = chunk->next;
        free(chunk->data);
        free(chunk);
    }
}

void chunk_pool_sweep(struct chunk_pool *pool)
{
    const uint64_t kept = pool->is_tight ? 0 : KEPT_MAPPED, period = CHUNK_SWEEP_PERIOD >> pool->is_tight;
    if (pool->file_bytes <= kept + period) {
        pool->bytes_since_sweep = period - CHUNK_BLOCK_SIZE; /* so that it looks again soon */
        return;
    }
    pool->bytes_since_sweep = 0;
    uint64_t left = pool->file_bytes;
    for (const struct chunk *chunk = pool->in_files; chunk && left > kept; chunk = chunk->next) {
        madvise(chunk->data, chunk->size, MADV_DONTNEED);
        left -= chunk->size;
    }
}

static struct chunk *adopt_mapping(struct chunk_pool *pool, void *data, size_t size)
{
    if (data == MAP_FAILED)
        return NULL;
    struct chunk *chunk = allocate(1, sizeof *chunk);
    *chunk = (struct chunk){data, size, 1, true, pool, pool->in_files, &pool->in_files};
    if (chunk->next)
        chunk->next->link = &chunk->next;
    pool->in_files = chunk;
    pool->file_bytes += size;
    return chunk;
}

static bool has_grown_large(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) != 0 || usage.ru_maxrss >= FRUGAL_RESIDENT_KB;
}

struct chunk *chunk_map(struct chunk_pool *pool, int descriptor, uint64_t offset, size_t size)
{
    struct chunk *chunk =
        adopt_mapping(pool, mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, (off_t)offset), size);
    pool->is_tight = pool->is_tight || (pool->is_frugal && has_grown_large());
    /* A prefetch of a page that is not mapped does nothing. These faults cost less than MAP_POPULATE. */
    for (size_t at = 0; chunk && at < size; at += FAULT_AROUND_SIZE)
        (void)((const volatile uint8_t *)chunk->data)[at];
    return chunk;
}

static struct chunk *allocate_in_file(struct chunk_pool *pool)
{
    const int descriptor = temporary_file_open();
    if (descriptor < 0)
        return NULL;
    void *data = MAP_FAILED;
    if (fallocate(descriptor, 0, 0, CHUNK_BLOCK_SIZE) == 0) /* or a full disk would be a signal, later */
        data = mmap(NULL, CHUNK_BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return adopt_mapping(pool, data, CHUNK_BLOCK_SIZE);
}

struct chunk *chunk_allocate(struct chunk_pool *pool)
{
    struct chunk *chunk = pool->spare;
    if (chunk) {
        pool->spare = chunk->next;
        return chunk_retain(chunk);
    }
    if (pool->heap_bytes >= HEAP_BUDGET && (chunk = allocate_in_file(pool)))
        return chunk;
    chunk = allocate(1, sizeof *chunk);
    chunk->data = reallocate(NULL, CHUNK_BLOCK_SIZE, 1);
    chunk->size = CHUNK_BLOCK_SIZE;
    chunk->pool = pool;
    pool->heap_bytes += CHUNK_BLOCK_SIZE;
    return chunk_retain(chunk);
}

void chunk_destroy(struct chunk *chunk)
{
    struct chunk_pool *pool = chunk->pool;
    if (!chunk->is_in_file) {
        chunk->next = pool->spare;
        pool->spare = chunk;
        return;
    }
    *chunk->link = chunk->next;
    if (chunk->next)
        chunk->next->link = chunk->link;
    pool->file_bytes -= chunk->size;
    munmap(chunk->data, chunk->size);
    free(chunk);
}
