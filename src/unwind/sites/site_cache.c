#include "unwind/sites/site_cache.h"

#include "unwind/runtime.h"
#include "unwind/sites/file_rules.h"
#include "unwind/sites/frame_records.h"
#include "unwind/sites/generated_code.h"
#include "unwind/sites/signals.h"

void site_cache_deinit(struct site_cache *cache)
{
    array_for_each (table, &cache->by_module)
        table_deinit(table);
    array_deinit(&cache->by_module);
    arena_deinit(&cache->sites);
    interner_deinit(&cache->rules);
    explorer_deinit(&cache->explorer);
}

void site_scope_init(struct site_scope *scope, struct site_cache *cache, const struct task *task)
{
    *scope = (struct site_scope){cache, task->architecture, task->map, UINT64_MAX};
    /* A recording does not say how wide addresses are. But signatures lie above that width, and mappings
     * below it, so any width will do that holds all the mappings and is not too great. */
    for (const uint8_t *width = task->architecture->address_widths; width && *width; width++) {
        scope->address_mask = (UINT64_C(1) << *width) - 1;
        if (task->map.end - 1 <= scope->address_mask)
            break;
    }
}

static struct site_context context_of(struct site_cache *cache, struct site *site,
                                      const struct site_code *located)
{
    return (struct site_context){site, located, &cache->explorer, &cache->sites};
}

/* No call leads to a return probe's trampoline. It stands for a frame that is lost, whose record a chain
 * passes. */
static void classify_in_uprobes(struct site *site)
{
    site->is_calling = false;
    site->has_record_state = site->clobbers_frame_pointer = true;
    site->record_state = RECORD_CALLER_LOST;
}

static void classify(struct site_cache *cache, struct site *site)
{
    struct site_code located = {0};
    const struct site_context context = context_of(cache, site, &located);
    if (site->module->kind == MODULE_SIGNAL_PAGE)
        site->role = ROLE_SIGNAL_RETURN;
    else if (site->module->kind == MODULE_UPROBES)
        classify_in_uprobes(site);
    else if (site_locate(site, &located))
        classify_in_file(&context);
    else if (site->is_calling && architecture_of_image(module_code(site->module)))
        site->role = ROLE_NONE;
}

static struct site *intern_site(struct site_cache *cache, const struct site *wanted)
{
    array_extend(&cache->by_module, (size_t)wanted->module->index + 1);
    struct table *table = &cache->by_module.items[wanted->module->index];
    /* No offset uses these bits. */
    const uint64_t key =
        wanted->offset ^
        (uint64_t)(wanted->architecture->id << 2 | (unsigned)wanted->is_calling << 1 | wanted->isa_bit) << 58;
    struct site *site = table_get_pointer(table, key);
    if (!site) {
        site = arena_allocate(&cache->sites, sizeof *site);
        cache->site_count++;
        *site = *wanted;
        classify(cache, site);
        table_put_pointer(table, key, site);
    }
    return site;
}

struct site *site_search(const struct site_scope *scope, uint64_t pointer, bool is_calling)
{
    const struct code_map *map = &scope->map;
    const uint8_t isa_bit = (uint8_t)(pointer & scope->architecture->isa_bit);
    const uint64_t address = pointer - isa_bit;
    struct code_place place;
    /* A call can be a mapping's last instruction, and a trampoline its first. */
    if (!map->find(map->context, address, &place)) {
        if (!is_calling || !map->find(map->context, address - 1, &place))
            return NULL;
        place.offset++;
    }

    struct module *module = place.module;
    struct site wanted = {
        .module = module,
        .offset = place.offset,
        .architecture = scope->architecture,
        .is_calling = is_calling,
        .isa_bit = isa_bit,
    };
    if (module->kind == MODULE_GENERATED) { /* what is there depends on the time, so it takes no shortcut */
        map->find_generated(map->context, address - is_calling, &place);
        wanted.module = place.module;
        wanted.offset = place.offset + is_calling;
        return intern_site(scope->cache, &wanted);
    }
    const uint64_t key = recent_site_scope(scope, is_calling);
    struct site *site = intern_site(scope->cache, &wanted);
    *recent_site_slot(scope, pointer, key) = (struct recent_site){pointer, key, site};
    return site;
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
    struct site_code located = {0};
    const struct site_context context = context_of(cache, site, &located);
    cache->candidates.count = 0;
    if (site->module->kind == MODULE_GENERATED) {
        find_rules_in_generated_code(&cache->explorer, &cache->sites, site, &cache->candidates);
    } else if (site->module->kind == MODULE_SIGNAL_PAGE) {
        for (size_t i = 0; i < architecture->trampoline_count; i++)
            add_signal_rule(architecture, &architecture->trampolines[i], &cache->candidates);
    } else if (site_locate(site, &located)) {
        find_rules_in_file(&context, &cache->candidates);
    } else {
        for_each_runtime_with (describe_missing, runtime)
            runtime->describe_missing(site, &cache->candidates);
    }
    keep_candidates(cache, site);
    site->has_rules = true;
    site->is_plain = site->rule_count == 1 && site->confidences[0] > CONFIDENCE_GUESS && !site->is_watched;
}

struct site *site_without_tables(struct site_cache *cache, struct site *site)
{
    static const char key;
    struct site *twin = site_find_note(site, &key);
    if (twin)
        return twin;
    twin = site_add_note(&cache->sites, site, &key, sizeof *twin);
    *twin = *site;
    twin->rule_count = 0;
    struct site_code located = {0};
    const struct site_context context = context_of(cache, twin, &located);
    cache->candidates.count = 0;
    if (site_locate(site, &located))
        find_rules_without_tables(&context, &cache->candidates);
    keep_candidates(cache, twin);
    return twin;
}

void site_examine_record(struct site_cache *cache, struct site *site)
{
    if (!site->has_rules)
        site_find_rules(cache, site);
    struct site_code located = {0};
    const struct site_context context = context_of(cache, site, &located);
    if (site->role == ROLE_SIGNAL_RETURN)
        site->record_state = RECORD_CALLER_LOST;
    else if (site->module->kind == MODULE_GENERATED)
        site->record_state = (uint8_t)generated_record_state(&cache->explorer, site);
    else if (site_locate(site, &located) && (site->rule_count || located.code.bytes.size))
        examine_frame_record(&context);
    else
        site->record_state = RECORD_UNKNOWN;
    site->has_record_state = true;
}

enum stack_end site_lack(const struct site *site)
{
    struct module *module = site->module;
    return module_is_elf(module) && !module_code(module) ? module->source->why_no_code(module) : END_NO_RULE;
}
