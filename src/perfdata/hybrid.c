#include "perfdata/hybrid.h"

#include "base/buffer.h"
#include "base/intern.h"
#include "perfdata/events.h"

#include <inttypes.h>

enum {
    PMU_TYPE_SHIFT = 32, /* the upper half of a generic event's config chooses the PMU */
};

/* What follows "PMU/" in the name, if that PMU belongs to a kind of core; else null. */
static const char *after_core_pmu(const char *name)
{
    static const char *const prefixes[] = {"cpu_", "armv", "apple_"};
    const char *slash = strchr(name, '/');
    for (size_t i = 0; slash && i < COUNT_OF(prefixes); i++)
        if (span_starts_with(span_of_string(name), span_of_string(prefixes[i])))
            return slash + 1;
    return NULL;
}

/* As in "event=0x3c/" or "r3c/". One number may count different things on different cores. */
static bool is_numbered(const char *terms)
{
    const size_t length = strcspn(terms, ",/");
    return memchr(terms, '=', length) ||
           (terms[0] == 'r' && 1 + strspn(terms + 1, "0123456789abcdefx") == length);
}

/* Appends what the event has in common with its like on other cores. False if it can have none. */
static bool describe(const struct recording *recording, const struct event *event, struct buffer *key,
                     uint32_t *pmu)
{
    const bool is_generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
    *pmu = is_generic ? (uint32_t)(event->config >> PMU_TYPE_SHIFT) : event->type;
    buffer_printf(key, "%d%d%d ", event_has_flag(recording, event, FLAG_EXCLUDE_USER),
                  event_has_flag(recording, event, FLAG_EXCLUDE_KERNEL), event_has_call_graphs(event));
    if (is_generic) {
        buffer_printf(key, "%" PRIu32 ":%" PRIu32, event->type, (uint32_t)event->config);
        return *pmu != 0;
    }
    const char *terms = after_core_pmu(event->name);
    buffer_append_string(key, terms ? terms : event->name);
    return terms ? !is_numbered(terms) : event->type == PERF_TYPE_RAW || event->type >= PERF_TYPE_MAX;
}

/* As one would give it to perf: "cycles:P" for "cpu_core/cycles/P", "cycles/period=9/" for
 * "cpu_core/cycles,period=9/". */
static const char *name_without_pmu(struct arena *arena, const char *name)
{
    const char *terms = after_core_pmu(name);
    if (!terms)
        return name;
    const size_t length = strcspn(terms, ",/");
    char *plain = arena_copy(arena, terms, strlen(terms));
    if (plain[length] == ',')
        plain[length] = '/';
    else if (plain[length])
        plain[length] = plain[length + 1] ? ':' : 0;
    return plain;
}

static void join(struct recording *recording, struct event *first, struct event *other)
{
    if (!first->on_all_cores) {
        struct event *whole = arena_copy(&recording->arena, first, sizeof *first);
        whole->name = name_without_pmu(&recording->arena, first->name);
        first->on_all_cores = whole;
    }
    other->on_all_cores = first->on_all_cores;
}

void hybrid_join_events(struct recording *recording)
{
    struct interner descriptions = {0};
    struct table repeats = {0}, firsts = {0};
    struct buffer key = {0};
    array_for_each (event, &recording->events) {
        uint32_t pmu;
        key.size = 0;
        if (!describe(recording, *event, &key, &pmu))
            continue;
        /* An event that was asked for twice stays two: one PMU's second goes with another's second. */
        const uint64_t description = (uint64_t)intern(&descriptions, key.data, key.size) << 32;
        const uint64_t repeat = table_get(&repeats, description | pmu);
        table_put(&repeats, description | pmu, repeat + 1);
        struct event *first = table_get_pointer(&firsts, description | repeat);
        if (first)
            join(recording, first, *event);
        else
            table_put_pointer(&firsts, description | repeat, *event);
    }
    interner_deinit(&descriptions);
    table_deinit(&repeats);
    table_deinit(&firsts);
    buffer_deinit(&key);
}
