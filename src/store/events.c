#include "store/events.h"

#include "perfdata/events.h"

#include <linux/perf_event.h>

/* "cycles" of "cycles:u" and "cycles/period=9/", but all of "sched:sched_switch" and "cpu/event=0x3c/". */
static struct span plain_name(const struct event *event)
{
    const char *name = event_on_any_core(event)->name;
    const bool is_generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_SOFTWARE ||
                            event->type == PERF_TYPE_HW_CACHE;
    const char *terms = strchr(name, '/');
    if (!is_generic)
        return span_of_string(name);
    if (terms && terms[1 + strcspn(terms + 1, "=,/")] != '=' && terms[1] != '/') /* "cpu_core/cycles/" */
        name = terms + 1;
    return (struct span){(const uint8_t *)name, strcspn(name, ":/,")};
}

static uint32_t intern_span(struct interner *names, struct span name)
{
    return intern(names, name.data, name.size);
}

/* Without what points into its recording. */
static const struct event *copy_event(struct kept_events *events, const struct event *event)
{
    struct event *copy = arena_copy(&events->copies, event, sizeof *event);
    copy->name = intern_string(&events->names, event->name);
    copy->on_all_cores = NULL;
    copy->attr = copy->ids = (struct span){0};
    return copy;
}

uint32_t *kept_events_add(struct kept_events *events, struct row_table *kept, const struct row_table *open,
                          const struct recording *recording, uint32_t number)
{
    struct table plain_uses = {0}, name_uses = {0};
    uint32_t *repeats = allocate(recording->events.count, sizeof *repeats);
    array_for_each (event, &recording->events) {
        const uint32_t name = intern_span(&events->names, span_of_string((*event)->name));
        repeats[(*event)->index] = (uint32_t)table_get(&name_uses, name);
        table_put(&name_uses, name, repeats[(*event)->index] + 1);
    }
    array_for_each (sampled, &open->events) {
        const uint32_t plain = intern_span(&events->names, plain_name(sampled->event));
        table_put(&plain_uses, plain, table_get(&plain_uses, plain) + 1);
    }

    uint32_t *numbers = allocate(open->events.count, sizeof *numbers);
    for (size_t i = 0; i < open->events.count; i++) {
        const struct event *event = open->events.items[i].event;
        const uint32_t plain = intern_span(&events->names, plain_name(event));
        /* One that counts only the kernel is no stand-in for one that counts programs. */
        const bool is_alone =
            table_get(&plain_uses, plain) == 1 && !event_has_flag(recording, event, FLAG_EXCLUDE_USER);
        const uint32_t repeat = event->index < recording->events.count ? repeats[event->index] : 0;
        const uint32_t key[] = {intern_span(&events->names, span_of_string(event->name)),
                                repeat,
                                is_alone,
                                event_has_call_graphs(event),
                                event_is_clock(event),
                                event->wait_role};
        numbers[i] = intern(&events->keys, key, sizeof key);
        if (numbers[i] == kept->events.count)
            array_push(&kept->events,
                       (struct store_event){copy_event(events, event),
                                            is_alone ? interned_string(&events->names, plain) : NULL, repeat,
                                            number});
    }
    free(repeats);
    table_deinit(&plain_uses);
    table_deinit(&name_uses);
    return numbers;
}

void kept_events_deinit(struct kept_events *events)
{
    interner_deinit(&events->keys);
    interner_deinit(&events->names);
    arena_deinit(&events->copies);
}

bool store_events_are_alike(const struct store_event *a, const struct store_event *b)
{
    if (a == b)
        return true;
    if (a->first_recording == b->first_recording || event_is_clock(a->event) != event_is_clock(b->event))
        return false;
    return (a->plain_name && a->plain_name == b->plain_name) ||
           (a->event->name == b->event->name && a->repeat == b->repeat);
}
