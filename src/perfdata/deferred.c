#include "perfdata/deferred.h"

#include "base/memory.h"

struct deferred_chain {
    uint64_t cookie;
    int32_t tid;
    size_t size;
    uint8_t entries[];
};

/* A cookie is unique only within its thread. */
static uint64_t key_of(int32_t tid, uint64_t cookie)
{
    return hash_u64(cookie) + (uint32_t)tid;
}

void deferred_chains_deinit(struct deferred_chains *chains)
{
    for (size_t i = 0; i < chains->by_cookie.capacity; i++)
        free((void *)(uintptr_t)chains->by_cookie.slots[i].value);
    table_deinit(&chains->by_cookie);
    table_deinit(&chains->last_of_thread);
}

void deferred_chains_add(struct deferred_chains *chains, int32_t tid, const struct record *record)
{
    struct cursor body = record_body(record);
    const uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
    const struct span entries = cursor_take_array(&body, count, sizeof(uint64_t));
    if (body.failed || table_get(&chains->by_cookie, key_of(tid, cookie)))
        return;
    struct deferred_chain *chain = allocate(1, sizeof *chain + entries.size);
    *chain = (struct deferred_chain){cookie, tid, entries.size};
    if (entries.data)
        memcpy(chain->entries, entries.data, entries.size);
    table_put_pointer(&chains->by_cookie, key_of(tid, cookie), chain);
}

void deferred_chains_end_thread(struct deferred_chains *chains, int32_t tid)
{
    const uint64_t key = table_get(&chains->last_of_thread, (uint32_t)tid);
    if (!key)
        return;
    free(table_get_pointer(&chains->by_cookie, key));
    table_remove(&chains->by_cookie, key);
    table_remove(&chains->last_of_thread, (uint32_t)tid);
}

void deferred_chains_pass(struct deferred_chains *chains, int32_t tid, const struct record *record)
{
    struct cursor body = record_body(record);
    const uint64_t key = key_of(tid, cursor_u64(&body));
    if (!key || key == table_get(&chains->last_of_thread, (uint32_t)tid))
        return;
    deferred_chains_end_thread(chains, tid);
    table_put(&chains->last_of_thread, (uint32_t)tid, key);
}

bool deferred_chains_complete(const struct deferred_chains *chains, struct sample *sample)
{
    struct cursor tail = cursor_over(sample->chain, sample->swap);
    if (sample->chain.size < 2 * sizeof(uint64_t))
        return true;
    cursor_seek(&tail, sample->chain.size - 2 * sizeof(uint64_t));
    if (cursor_u64(&tail) != CONTEXT_USER_DEFERRED)
        return true;
    const uint64_t cookie = cursor_u64(&tail);
    const struct deferred_chain *chain = table_get_pointer(&chains->by_cookie, key_of(sample->tid, cookie));
    if (!chain || chain->cookie != cookie || chain->tid != sample->tid)
        return false;
    sample->deferred_chain = (struct span){chain->entries, chain->size};
    return true;
}
