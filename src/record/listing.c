#include "record/listing.h"

#include "record/events/names.h"
#include "record/events/terms.h"
#include "record/events/tracepoints.h"
#include "record/sampling/syscall.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#define TYPE_IN_SYSFS UINT32_MAX

static const struct kind {
    const char *word, *long_word, *label;
    uint32_t type;
} kinds[] = {
    {"hw", "hardware", "Hardware event", PERF_TYPE_HARDWARE},
    {"sw", "software", "Software event", PERF_TYPE_SOFTWARE},
    {"cache", "hwcache", "Hardware cache event", PERF_TYPE_HW_CACHE},
    {"pmu", "pmu", "Kernel PMU event", TYPE_IN_SYSFS},
    {"tracepoint", "tracepoints", "Tracepoint event", PERF_TYPE_TRACEPOINT},
};

struct listing {
    struct buffer *text;
    const struct kind *kind;
    char *pattern;
};

/* A refusal to this user says nothing against the event. */
static bool can_sample(const struct event_choice *choice)
{
    const struct perf_event_attr attr = {.type = choice->type,
                                         .size = EVENT_ATTR_SIZE,
                                         .config = choice->config,
                                         .config1 = choice->config1,
                                         .config2 = choice->config2,
                                         .sample_period = 1 << 20,
                                         .disabled = true};
    struct perf_event_attr of_user = attr;
    of_user.exclude_kernel = of_user.exclude_guest = true;
    int descriptor = event_open(&attr, THIS_TASK, -1, NO_GROUP);
    if (descriptor < 0 && errno != ENOENT && errno != EINVAL)
        descriptor = event_open(&of_user, THIS_TASK, -1, NO_GROUP);
    if (descriptor < 0)
        return errno == EACCES || errno == EPERM;
    close(descriptor);
    return true;
}

static void add_line(void *context, const char *name, const char *other_name,
                     const struct event_choice *choice)
{
    const struct listing *listing = context;
    if (fnmatch(listing->pattern, name, FNM_CASEFOLD) != 0 &&
        (!other_name || fnmatch(listing->pattern, other_name, FNM_CASEFOLD) != 0))
        return;
    if (choice->type != PERF_TYPE_TRACEPOINT && !can_sample(choice))
        return;
    char *names = format_string("%s%s%s", name, other_name ? " OR " : "", other_name ? other_name : "");
    buffer_printf(listing->text, "  %-50s [%s]\n", names, listing->kind->label);
    free(names);
}

static bool list_kind(struct listing *listing, struct error *error)
{
    event_choices tracepoints = {0};
    bool is_read = true;
    if (listing->kind->type == TYPE_IN_SYSFS)
        terms_list_aliases(add_line, listing);
    else if (listing->kind->type == PERF_TYPE_TRACEPOINT)
        is_read = tracepoints_find("*", "*", &tracepoints, error);
    else
        event_names_list(listing->kind->type, add_line, listing);
    array_for_each (tracepoint, &tracepoints)
        add_line(listing, tracepoint->name, NULL, tracepoint);
    array_deinit(&tracepoints);
    return is_read;
}

bool events_list(const char *wanted, struct buffer *text, struct warnings *warnings, struct error *error)
{
    const struct kind *only = NULL;
    for (size_t i = 0; wanted && i < COUNT_OF(kinds); i++)
        if (strcmp(wanted, kinds[i].word) == 0 || strcmp(wanted, kinds[i].long_word) == 0)
            only = &kinds[i];
    const char *part = wanted && !only ? wanted : "";
    struct listing listing = {text, kinds,
                              strpbrk(part, "*?[") ? copy_string(part) : format_string("*%s*", part)};
    bool is_whole = true;
    for (; listing.kind < kinds + COUNT_OF(kinds); listing.kind++)
        if (!only || listing.kind == only)
            is_whole = list_kind(&listing, error) && is_whole;
    free(listing.pattern);
    if (!is_whole && text->size)
        warnings_add(warnings, "%s", error->message);
    if (is_whole && !text->size && only)
        fail(error, "this machine can sample no event of the kind '%s'; cpu-clock works everywhere", wanted);
    else if (is_whole && !text->size)
        fail(error, "no event of this machine matches '%s'", part);
    return text->size;
}
