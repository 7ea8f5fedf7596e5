/* One thread's sites. They are keyed by module and offset, so all processes that map a file share them, and
 * each fact about one is worked out when first asked for. */
#pragma once

#include "base/intern.h"
#include "unwind/sites/site.h"
#include "unwind/task.h"

enum {
    RECENT_SITES = 1 << 13,
};

/* A shortcut past the search for the mapping. */
struct recent_site {
    uint64_t pointer;
    uint64_t scope; /* never zero */
    struct site *site;
};

/* A zeroed cache is empty. */
struct site_cache {
    struct recent_site recent[RECENT_SITES];
    ARRAY(struct table) by_module;
    struct arena sites;
    size_t site_count;
    struct interner rules;
    struct explorer explorer;
    struct candidates candidates;
};

/* Where and when a sample's addresses are looked up. */
struct site_scope {
    struct site_cache *cache;
    const struct architecture *architecture;
    struct code_map map;
    uint64_t address_mask; /* strips a signed pointer */
};

void site_cache_deinit(struct site_cache *cache);

void site_scope_init(struct site_scope *scope, struct site_cache *cache, const struct task *task);

struct site *site_search(const struct site_scope *scope, uint64_t pointer, bool is_calling);

static inline struct recent_site *recent_site_slot(const struct site_scope *scope, uint64_t pointer,
                                                   uint64_t key)
{
    return &scope->cache->recent[hash_combine(key << 40, pointer) % RECENT_SITES];
}

static inline uint64_t recent_site_scope(const struct site_scope *scope, bool is_calling)
{
    return scope->map.version << 5 | (uint64_t)scope->architecture->id << 1 | is_calling;
}

/* Null where no code is mapped. The `pointer` of a calling site is a return address, with its ISA bit. */
static inline struct site *site_at(const struct site_scope *scope, uint64_t pointer, bool is_calling)
{
    const uint64_t key = recent_site_scope(scope, is_calling);
    const struct recent_site *recent = recent_site_slot(scope, pointer, key);
    return LIKELY(recent->pointer == pointer && recent->scope == key)
               ? recent->site
               : site_search(scope, pointer, is_calling);
}

/* The same for a return address as a register or the stack holds it. Takes its signature off, if it has one.
 */
static inline struct site *site_returned_to(const struct site_scope *scope, uint64_t *pointer)
{
    struct site *site = site_at(scope, *pointer & scope->address_mask, true);
    if (LIKELY(site != NULL))
        *pointer &= scope->address_mask;
    return site;
}

/* A copy that lives as long as the cache. */
const struct rule *site_cache_keep_rule(struct site_cache *cache, const struct rule *rule);

void site_find_rules(struct site_cache *cache, struct site *site);
/* The same site, with the rules that its instructions give if its table is ignored. */
struct site *site_without_tables(struct site_cache *cache, struct site *site);
void site_examine_record(struct site_cache *cache, struct site *site);

static inline enum record_state site_record_state(struct site_cache *cache, struct site *site)
{
    if (UNLIKELY(!site->has_record_state))
        site_examine_record(cache, site);
    return site->record_state;
}

/* Why nothing is known about a site. */
enum stack_end site_lack(const struct site *site);
