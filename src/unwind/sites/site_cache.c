#include "unwind/sites/site_cache.h"

#include "jit/jit.h"
#include "unwind/sites/file_rules.h"
#include "unwind/sites/frame_records.h"
#include "unwind/sites/generated_code.h"
#include "unwind/sites/signals.h"

void site_cache_deinit(struct site_cache *cache)
{
    array_for_each (table, &cache->by_binary)
        table_deinit(table);
    array_deinit(&cache->by_binary);
    arena_deinit(&cache->sites);
    interner_deinit(&cache->rules);
    explorer_deinit(&cache->explorer);
}

static uint64_t mask_of_width(uint8_t width)
{
    return (UINT64_C(1) << width) - 1;
}

void site_scope_init(struct site_scope *scope, struct site_cache *cache,
                     const struct architecture *architecture, const struct address_space *space,
                     uint64_t time, uint64_t high_address)
{
    *scope = (struct site_scope){cache, architecture, space, address_space_version(space), time, UINT64_MAX};
    /* A recording does not say how wide addresses are, but stacks and libraries lie near the top. */
    for (const uint8_t *width = architecture->address_widths; width && *width; width++) {
        scope->address_mask = mask_of_width(*width);
        if (high_address <= scope->address_mask)
            break;
    }
}

static bool is_in_file(const struct site *site)
{
    return site->binary->recorded.kind == BINARY_FILE || site->binary->recorded.kind == BINARY_VDSO;
}

static enum site_role find_role(struct site *site)
{
    if (site->binary->recorded.kind == BINARY_SIGPAGE)
        return ROLE_SIGNAL_RETURN;
    struct site_code located;
    if (is_in_file(site) && site_locate(site, &located))
        return find_role_in_file(site, &located);
    return is_in_file(site) && site->is_calling && architecture_of_image(binary_code(site->binary))
               ? ROLE_NONE
               : ROLE_UNCHECKED;
}

static struct site *intern_site(struct site_cache *cache, const struct site *wanted)
{
    array_extend(&cache->by_binary, (size_t)wanted->binary->index + 1);
    struct table *table = &cache->by_binary.items[wanted->binary->index];
    /* No offset uses these bits. */
    const uint64_t key =
        wanted->offset ^
        (uint64_t)(wanted->architecture->id << 2 | (unsigned)wanted->is_calling << 1 | wanted->is_thumb)
            << 58;
    struct site *site = table_get_pointer(table, key);
    if (!site) {
        site = arena_allocate(&cache->sites, sizeof *site);
        *site = *wanted;
        site->role = (uint8_t)find_role(site);
        table_put_pointer(table, key, site);
    }
    return site;
}

struct site *site_search(const struct site_scope *scope, uint64_t pointer, bool is_calling)
{
    const bool is_thumb = scope->architecture->has_thumb && pointer & 1;
    const uint64_t address = pointer - is_thumb;
    /* A call can be a mapping's last instruction, and a trampoline its first. */
    const struct mapping *mapping = address_space_find(scope->space, address);
    if (is_calling && (!mapping || !mapping->is_executable))
        mapping = address_space_find(scope->space, address - 1);
    if (!mapping || !mapping->is_executable)
        return NULL;

    struct site wanted = {
        .binary = mapping->binary,
        .offset = address - mapping->start + mapping->offset,
        .architecture = scope->architecture,
        .is_calling = is_calling,
        .is_thumb = is_thumb,
    };
    if (wanted.binary->jit) { /* what is there depends on the time, so it takes no shortcut */
        wanted.offset = jit_locate(wanted.binary->jit, address - is_calling, scope->time) + is_calling;
        return intern_site(scope->cache, &wanted);
    }
    const uint64_t key = recent_site_scope(scope, is_calling);
    struct site *site = intern_site(scope->cache, &wanted);
    *recent_site_slot(scope, pointer, key) = (struct recent_site){pointer, key, site};
    return site;
}

struct site *site_search_signed(const struct site_scope *scope, uint64_t *pointer)
{
    for (const uint8_t *width = scope->architecture->address_widths; width && *width; width++) {
        struct site *site = site_at(scope, *pointer & mask_of_width(*width), true);
        if (site) {
            *pointer &= mask_of_width(*width);
            return site;
        }
    }
    return NULL;
}

const struct rule *site_cache_keep_rule(struct site_cache *cache, const struct rule *rule)
{
    return interned(&cache->rules, intern(&cache->rules, rule, sizeof *rule));
}

static void keep_candidates(struct site_cache *cache, struct site *site)
{
    const struct candidates *candidates = &cache->candidates;
    for (size_t i = 0; i < candidates->count && site->rule_count < MAX_CANDIDATES; i++) {
        site->rules[site->rule_count] = site_cache_keep_rule(cache, &candidates->rules[i]);
        site->confidences[site->rule_count++] = (uint8_t)candidates->confidences[i];
    }
}

void site_find_rules(struct site_cache *cache, struct site *site)
{
    const struct architecture *architecture = site->architecture;
    struct site_code located;
    cache->candidates.count = 0;
    if (site->binary->jit) {
        find_rules_in_generated_code(&cache->explorer, &cache->sites, site, &cache->candidates);
    } else if (site->binary->recorded.kind == BINARY_SIGPAGE) {
        for (size_t i = 0; i < architecture->trampoline_count; i++) /* the page's bytes are not known */
            add_signal_rule(architecture, &architecture->trampolines[i], &cache->candidates);
    } else if (is_in_file(site) && site_locate(site, &located)) {
        find_rules_in_file(&cache->explorer, site, &located, &cache->candidates);
    }
    keep_candidates(cache, site);
    site->has_rules = true;
    site->is_plain =
        site->rule_count == 1 && site->confidences[0] > CONFIDENCE_GUESS && !site->rewriter_start;
}

struct site *site_second_opinion(struct site_cache *cache, struct site *site)
{
    if (site->second_opinion)
        return site->second_opinion;
    struct site *second = site->second_opinion = arena_allocate(&cache->sites, sizeof *second);
    *second = *site;
    second->rule_count = 0;
    struct site_code located;
    cache->candidates.count = 0;
    if (is_in_file(site) && site_locate(site, &located))
        find_second_opinion(&cache->explorer, site, &located, &cache->candidates);
    keep_candidates(cache, second);
    return second;
}

void site_examine_record(struct site_cache *cache, struct site *site)
{
    if (!site->has_rules)
        site_find_rules(cache, site);
    examine_frame_record(&cache->explorer, site);
}

enum stack_end site_lack(const struct site *site)
{
    if (!is_in_file(site) || binary_code(site->binary))
        return END_NO_RULE;
    return binary_state(site->binary) == BINARY_MISMATCH ? END_BUILD_ID_MISMATCH : END_BINARY_MISSING;
}
