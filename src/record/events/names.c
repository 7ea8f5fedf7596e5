#include "record/events/names.h"

#include "base/lines.h"
#include "record/system/numbers.h"

#include <linux/perf_event.h>
#include <stdio.h>

static const struct {
    const char *name, *alias;
    uint8_t type, config;
} named_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
    {"dummy", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
};

/* In the order of perf_hw_cache_id, and of perf_hw_cache_op_id and perf_hw_cache_op_result_id. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const cache_uses[][2] = {
    {"-loads", "-load-misses"},
    {"-stores", "-store-misses"},
    {"-prefetches", "-prefetch-misses"},
};

static bool is_named(struct span name, const char *candidate)
{
    return candidate && span_is(name, candidate);
}

static bool find_cache_event(struct span name, uint64_t *config)
{
    size_t cache = 0;
    while (cache < COUNT_OF(caches) && !take_prefix(&name, caches[cache]))
        cache++;
    for (size_t use = 0; cache < COUNT_OF(caches) && use < COUNT_OF(cache_uses); use++) {
        for (size_t result = 0; result < 2; result++) {
            *config = cache | use << 8 | result << 16;
            if (is_named(name, cache_uses[use][result]))
                return true;
        }
    }
    return false;
}

bool event_name_find(struct span name, struct event_choice *choice)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        choice->type = named_events[i].type;
        choice->config = named_events[i].config;
        if (is_named(name, named_events[i].name) || is_named(name, named_events[i].alias))
            return true;
    }
    choice->type = PERF_TYPE_HW_CACHE;
    if (find_cache_event(name, &choice->config))
        return true;
    choice->type = PERF_TYPE_RAW;
    return take_prefix(&name, "r") && word_to_hex(name, &choice->config);
}

void event_names_list(uint32_t type, event_visitor *visit, void *context)
{
    struct event_choice choice = {.type = type};
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        choice.config = named_events[i].config;
        if (named_events[i].type == type)
            visit(context, named_events[i].name, named_events[i].alias, &choice);
    }
    for (size_t cache = 0; type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches); cache++) {
        for (size_t use = 0; use < 2 * COUNT_OF(cache_uses); use++) {
            snprintf(choice.name, sizeof choice.name, "%s%s", caches[cache], cache_uses[use / 2][use % 2]);
            find_cache_event(span_of_string(choice.name), &choice.config);
            visit(context, choice.name, NULL, &choice);
        }
    }
}
