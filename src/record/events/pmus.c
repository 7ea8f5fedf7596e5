#include "record/events/pmus.h"

#include "base/lines.h"

#include <stdio.h>
#include <strings.h>

#define DEVICES "%s/bus/event_source/devices"

static const char *sysfs(void)
{
    const char *chosen = getenv("SYSFS_PATH");
    return chosen && *chosen ? chosen : "/sys";
}

/* The first line of one of a source's files. `folder` is empty, or ends in a slash. */
static struct span read_line(struct buffer *contents, const char *pmu, const char *folder, struct span name)
{
    struct span line = {0};
    if (name.size && machine_read(contents, DEVICES "/%s/%s%.*s", sysfs(), pmu, folder, SPAN_TEXT(name)))
        lines_next(&(struct span){contents->data, contents->size}, &line);
    return line;
}

void pmus_list(name_list *pmus)
{
    machine_list_folder(pmus, DEVICES, sysfs());
}

bool pmu_find(struct span pmu, struct event_choice *choice)
{
    if (!pmu.size || pmu.size >= sizeof choice->pmu)
        return false;
    snprintf(choice->pmu, sizeof choice->pmu, "%.*s", SPAN_TEXT(pmu));
    struct buffer contents = {0};
    uint64_t type = 0;
    const bool exists = parse_integer(read_line(&contents, choice->pmu, "", span_of_string("type")), &type);
    buffer_deinit(&contents);
    choice->type = (uint32_t)type;
    return exists;
}

/* Beside an event's file lie NAME.scale, NAME.unit and the like. */
static bool is_alias(const char *file)
{
    static const char *const endings[] = {".scale", ".unit", ".per-pkg", ".snapshot"};
    const char *ending = strrchr(file, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return false;
    return true;
}

static bool read_alias(const char *pmu, const char *file, struct buffer *terms)
{
    struct buffer contents = {0};
    const struct span line = read_line(&contents, pmu, "events/", span_of_string(file));
    terms->size = 0;
    buffer_append(terms, line.data, line.size);
    buffer_deinit(&contents);
    return terms->size && is_alias(file);
}

void pmu_list_aliases(const char *pmu, name_list *names)
{
    machine_list_folder(names, DEVICES "/%s/events", sysfs(), pmu);
}

bool pmu_find_alias(const char *pmu, struct span name, struct buffer *terms)
{
    name_list files = {0};
    pmu_list_aliases(pmu, &files);
    bool is_found = false;
    array_for_each (file, &files)
        is_found = is_found || (name.size && strlen(*file) == name.size &&
                                strncasecmp(*file, (const char *)name.data, name.size) == 0 &&
                                read_alias(pmu, *file, terms));
    name_list_deinit(&files);
    return is_found;
}

/* "config1:0-7,32-35" */
static bool parse_format(struct span format, struct event_choice *choice, uint64_t **config, uint64_t *mask)
{
    const struct span field = take_until(&format, ":");
    *config = span_is(field, "config")    ? &choice->config
              : span_is(field, "config1") ? &choice->config1
              : span_is(field, "config2") ? &choice->config2
                                          : NULL;
    id_list bits = {0};
    bool is_valid = *config && take_prefix(&format, ":") && id_list_parse(format, true, &bits);
    *mask = 0;
    array_for_each (bit, &bits) {
        is_valid = is_valid && *bit < 64;
        *mask |= UINT64_C(1) << (*bit & 63);
    }
    array_deinit(&bits);
    return is_valid;
}

static bool fail_for_term(const char *pmu, struct span term, struct error *error)
{
    name_list terms = {0};
    machine_list_folder(&terms, DEVICES "/%s/format", sysfs(), pmu);
    struct buffer known = {0};
    array_for_each (each, &terms)
        buffer_printf(&known, "%s, ", *each);
    fail(error, "%s has no term or event '%.*s'; its terms are %sconfig, config1 and config2", pmu,
         SPAN_TEXT(term), buffer_string(&known));
    buffer_deinit(&known);
    name_list_deinit(&terms);
    return false;
}

bool pmu_set_term(struct event_choice *choice, struct span term, uint64_t value, struct error *error)
{
    struct buffer contents = {0};
    const struct span format = read_line(&contents, choice->pmu, "format/", term);
    uint64_t *config, mask;
    const bool is_usable = parse_format(format, choice, &config, &mask);
    buffer_deinit(&contents);
    if (!format.size)
        return fail_for_term(choice->pmu, term, error);
    if (!is_usable)
        return fail(error, "the term '%.*s' of %s lies outside config, config1 and config2", SPAN_TEXT(term),
                    choice->pmu);
    *config &= ~mask;
    for (uint64_t left = mask; left; left &= left - 1, value >>= 1)
        *config |= value & 1 ? left & -left : 0;
    return !value || fail(error, "the term '%.*s' of %s has only %d bits", SPAN_TEXT(term), choice->pmu,
                          __builtin_popcountll(mask));
}

void pmu_list_cpus(const char *pmu, id_list *cpus)
{
    struct buffer contents = {0};
    if (*pmu)
        id_list_parse(read_line(&contents, pmu, "", span_of_string("cpus")), true, cpus);
    buffer_deinit(&contents);
}
