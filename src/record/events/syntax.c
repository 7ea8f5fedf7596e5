#include "record/events/syntax.h"

#include "record/events/names.h"
#include "record/events/pmus.h"
#include "record/events/terms.h"
#include "record/events/tracepoints.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>

/* One event's text, taken apart. */
struct event_text {
    struct span whole;
    struct span name;    /* up to a colon or a slash */
    struct span subname; /* after a colon that starts no modifiers: of a tracepoint or a breakpoint */
    struct span terms;   /* between slashes */
    struct span label;   /* all before the modifiers */
    struct span modifiers;
    bool has_terms;
};

static const struct {
    char letter;
    uint8_t offset;
} flags[] = {
    {'u', offsetof(struct event_modifiers, user)},        {'k', offsetof(struct event_modifiers, kernel)},
    {'h', offsetof(struct event_modifiers, hypervisor)},  {'G', offsetof(struct event_modifiers, guest)},
    {'H', offsetof(struct event_modifiers, host)},        {'I', offsetof(struct event_modifiers, not_idle)},
    {'D', offsetof(struct event_modifiers, pinned)},      {'e', offsetof(struct event_modifiers, exclusive)},
    {'S', offsetof(struct event_modifiers, reads_group)},
};

static bool add_modifiers(struct span text, struct event_modifiers *modifiers)
{
    for (size_t i = 0; i < text.size; i++) {
        size_t flag = 0;
        while (flag < COUNT_OF(flags) && flags[flag].letter != (char)text.data[i])
            flag++;
        if (flag < COUNT_OF(flags))
            *(bool *)((char *)modifiers + flags[flag].offset) = true;
        else if (text.data[i] == 'P')
            modifiers->takes_less_precision = true;
        else if (text.data[i] != 'p' || ++modifiers->precision > MAX_PRECISION)
            return false;
    }
    if (modifiers->takes_less_precision)
        modifiers->precision = MAX_PRECISION;
    return true;
}

static bool modify_from(size_t first, event_choices *events, struct span modifiers, struct span whole,
                        struct error *error)
{
    for (size_t i = first; i < events->count; i++)
        if (!add_modifiers(modifiers, &events->items[i].modifiers))
            return fail(error,
                        "'%.*s' has a modifier other than u, k, h, G, H, I, D, e, S, P or up to three p",
                        SPAN_TEXT(whole));
    return true;
}

void event_choice_format(const struct event_choice *choice, char *name, size_t room)
{
    char letters[COUNT_OF(flags) + MAX_PRECISION + 1] = {0};
    size_t count = 0;
    for (size_t flag = 0; flag < COUNT_OF(flags); flag++)
        if (*(const bool *)((const char *)&choice->modifiers + flags[flag].offset) &&
            flags[flag].letter != 'S')
            letters[count++] = flags[flag].letter;
    memset(letters + count, 'p', choice->modifiers.precision);
    const bool needs_colon = *letters && choice->name[strlen(choice->name) - 1] != '/';
    snprintf(name, room, "%s%s%s", choice->name, needs_colon && !choice->is_renamed ? ":" : "",
             choice->is_renamed ? "" : letters);
}

static bool fail_as_unknown(const struct event_text *text, struct error *error)
{
    return fail(error,
                "'%.*s' is no event of this machine; 'unspool list' shows them, such as cycles, cpu-clock, "
                "page-faults or sched:sched_switch",
                SPAN_TEXT(text->whole));
}

/* "ADDRESS[/LENGTH][:rwx]" */
static bool add_breakpoint(const struct event_text *text, event_choices *events, struct error *error)
{
    struct event_choice choice = {.type = PERF_TYPE_BREAKPOINT};
    struct span rest = text->subname;
    bool is_valid = parse_integer(take_until(&rest, "/:"), &choice.config1) &&
                    (!take_prefix(&rest, "/") || parse_integer(take_until(&rest, ":"), &choice.config2));
    take_prefix(&rest, ":");
    for (size_t i = 0; i < rest.size; i++)
        choice.breakpoint_type |= rest.data[i] == 'r'   ? HW_BREAKPOINT_R
                                  : rest.data[i] == 'w' ? HW_BREAKPOINT_W
                                                        : HW_BREAKPOINT_X;
    if (!choice.breakpoint_type)
        choice.breakpoint_type = HW_BREAKPOINT_RW;
    if (!choice.config2) {
        char *machine = machine_name();
        const bool wants_word = choice.breakpoint_type == HW_BREAKPOINT_X && strcmp(machine, "x86_64") == 0;
        choice.config2 = wants_word ? HW_BREAKPOINT_LEN_8 : HW_BREAKPOINT_LEN_4;
        free(machine);
    }
    array_push(events, choice);
    return is_valid ||
           fail(error, "'%.*s' is not a breakpoint such as mem:0x601040/8:w", SPAN_TEXT(text->whole));
}

static bool add_tracepoints(const struct event_text *text, event_choices *events, struct error *error)
{
    char *systems = copy_bytes(text->name.data, text->name.size);
    char *names = copy_bytes(text->subname.data, text->subname.size);
    const bool is_read = tracepoints_find(systems, names, events, error);
    free(systems);
    free(names);
    return is_read;
}

/* A name that sysfs gives. Each kind of core has a source of its own, and gets an event of its own. */
static bool add_aliases(const struct event_text *text, event_choices *events, struct error *error)
{
    name_list pmus = {0};
    struct buffer terms = {0};
    const size_t first = events->count;
    bool is_valid = true;
    pmus_list(&pmus);
    array_for_each (pmu, &pmus) {
        struct event_choice choice = {0};
        if (!is_valid || !pmu_find_alias(*pmu, text->name, &terms) ||
            !pmu_find(span_of_string(*pmu), &choice))
            continue;
        is_valid = terms_apply(text->name, &choice, error);
        array_push(events, choice);
    }
    for (size_t i = first; events->count > first + 1 && i < events->count; i++) {
        struct event_choice choice = events->items[i];
        snprintf(events->items[i].name, sizeof choice.name, "%s/%.*s/", choice.pmu, SPAN_TEXT(text->name));
    }
    buffer_deinit(&terms);
    name_list_deinit(&pmus);
    return is_valid;
}

/* Appends nothing for a name that means nothing here. */
static bool add_named(const struct event_text *text, event_choices *events, struct error *error)
{
    struct event_choice named = {0}, source = {0};
    if (text->subname.size)
        return (span_is(text->name, "mem") ? add_breakpoint : add_tracepoints)(text, events, error);
    if (event_name_find(text->name, &named))
        array_push(events, named);
    else if (text->has_terms && pmu_find(text->name, &source))
        array_push(events, source);
    else
        return add_aliases(text, events, error);
    return true;
}

static struct span taken_since(struct span start, struct span rest)
{
    return span_slice(start, 0, start.size - rest.size);
}

static bool consists_of(struct span text, const char *letters)
{
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(letters, text.data[i]))
            return false;
    return text.size;
}

/* What follows the colon is a tracepoint's name unless what precedes it is an event already. */
static struct span take_subname(struct span name, struct span *list)
{
    struct span rest = *list;
    if (!take_prefix(&rest, ":") || event_name_find(name, &(struct event_choice){0}))
        return (struct span){0};
    const struct span start = rest;
    if (span_is(name, "mem")) {
        take_until(&rest, ":,}");
        struct span further = rest;
        if (take_prefix(&further, ":") && consists_of(take_until(&further, ":,}"), "rwx"))
            rest = further;
    } else if (consists_of(take_until(&rest, ":/,}"), "ukhGHIDeSpP")) {
        return (struct span){0};
    }
    *list = rest;
    return taken_since(start, rest);
}

static bool take_event_text(struct span *list, struct event_text *text, struct error *error)
{
    const struct span start = *list;
    *text = (struct event_text){.name = take_until(list, ":/,{}")};
    if (!text->name.size)
        return fail(error, "an event's name is missing");
    text->subname = take_subname(text->name, list);
    text->has_terms = take_prefix(list, "/");
    if (text->has_terms) {
        text->terms = take_until(list, "/");
        if (!take_prefix(list, "/"))
            return fail(error, "'%.*s' lacks the slash that ends its terms", SPAN_TEXT(start));
    }
    text->label = taken_since(start, *list);
    take_prefix(list, ":");
    text->modifiers = take_until(list, ",}");
    text->whole = taken_since(start, *list);
    return true;
}

static bool take_event(struct span *list, event_choices *events, struct error *error)
{
    struct event_text text;
    const size_t first = events->count;
    if (!take_event_text(list, &text, error) || !add_named(&text, events, error))
        return false;
    if (events->count == first)
        return fail_as_unknown(&text, error);
    for (size_t i = first; i < events->count; i++) {
        struct event_choice *choice = &events->items[i];
        if (!*choice->name)
            snprintf(choice->name, sizeof choice->name, "%.*s", SPAN_TEXT(text.label));
        if (!terms_apply(text.terms, choice, error))
            return false;
    }
    return modify_from(first, events, text.modifiers, text.whole, error);
}

static void skip_blanks(struct span *list)
{
    while (take_prefix(list, " "))
        ;
}

static bool take_group(struct span *list, event_choices *events, struct error *error)
{
    const struct span start = *list;
    const size_t first = events->count;
    take_prefix(list, "{");
    do {
        skip_blanks(list);
        if (!take_event(list, events, error))
            return false;
    } while (take_prefix(list, ","));
    if (!take_prefix(list, "}"))
        return fail(error, "'%.*s' lacks the brace that ends its group", SPAN_TEXT(start));
    struct event_choice *leader = &events->items[first];
    leader->group_size = events->count - first;
    for (size_t i = 1; i < leader->group_size; i++) {
        leader[i].is_member = true;
        leader->modifiers.reads_group |= leader[i].modifiers.reads_group;
    }
    const struct span modifiers = take_prefix(list, ":") ? take_until(list, ",") : (struct span){0};
    return modify_from(first, events, modifiers, taken_since(start, *list), error);
}

bool events_parse(const char *list, event_choices *events, struct error *error)
{
    struct span rest = span_of_string(list);
    do {
        skip_blanks(&rest);
        if (!(span_starts_with(rest, span_of_string("{")) ? take_group : take_event)(&rest, events, error))
            return false;
    } while (take_prefix(&rest, ","));
    if (rest.size)
        return fail(error, "'%s' has a stray '%.*s'", list, SPAN_TEXT(rest));
    return events->count <= MAX_EVENTS ||
           fail(error, "at most %d events can be recorded together", MAX_EVENTS);
}
