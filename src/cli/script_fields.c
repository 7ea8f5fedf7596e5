#include "cli/script_fields.h"

#include "cli/values.h"
#include "usage/suggestion.h"

static const struct {
    const char *name;
    enum script_field field;
} field_names[] = {
    {"comm", FIELD_COMM},   {"pid", FIELD_PID},         {"tid", FIELD_TID},       {"cpu", FIELD_CPU},
    {"misc", FIELD_MISC},   {"time", FIELD_TIME},       {"period", FIELD_PERIOD}, {"event", FIELD_EVENT},
    {"trace", FIELD_TRACE}, {"addr", FIELD_ADDR},       {"weight", FIELD_WEIGHT}, {"ip", FIELD_IP},
    {"sym", FIELD_SYM},     {"symoff", FIELD_SYMOFF},   {"dso", FIELD_DSO},       {"dsoff", FIELD_DSOFF},
    {"end", FIELD_END},     {"srcline", FIELD_SRCLINE}, {"via", FIELD_VIA},       {"tod", FIELD_TOD},
    {"uregs", FIELD_UREGS}, {"brstack", FIELD_BRSTACK}, {"insn", FIELD_INSN},
};

static bool find_field(const char *name, unsigned *field, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(field_names); i++) {
        *field = field_names[i].field;
        if (strcmp(name, field_names[i].name) == 0)
            return true;
        suggestion_consider(&suggestion, field_names[i].name);
    }
    if (strcmp(name, "srccode") == 0)
        return fail(
            error,
            "perf's field 'srccode' is not taken: 'srcline' gives the line, and 'unspool annotate' its text");
    return suggestion.best ? fail(error, "unknown field '%s'; did you mean '%s'?", name, suggestion.best)
                           : fail(error, "unknown field '%s'", name);
}

static bool change_choice(const char *list, struct arena *strings, struct field_choice *choice,
                          struct error *error)
{
    if (list[0] != '+' && list[0] != '-')
        *choice = (struct field_choice){.removed = ~0U};
    for (const char *item; (item = list_take(&list, ", ", strings));) {
        unsigned field;
        if (!find_field(item + (item[0] == '+' || item[0] == '-'), &field, error))
            return false;
        if (item[0] == '-') {
            choice->added &= ~field;
            choice->removed |= field;
        } else {
            choice->added |= field | (field & FIELDS_OF_FRAMES ? FIELD_IP : 0);
        }
    }
    return true;
}

bool script_fields_parse(const char *list, struct arena *strings, struct script_options *options,
                         struct error *error)
{
    static const char *const prefixes[PERF_TYPE_MAX] = {
        [PERF_TYPE_HARDWARE] = "hw:", [PERF_TYPE_SOFTWARE] = "sw:", [PERF_TYPE_TRACEPOINT] = "trace:",
        [PERF_TYPE_HW_CACHE] = "hw:", [PERF_TYPE_RAW] = "raw:",     [PERF_TYPE_BREAKPOINT] = "break:"};
    const char *colon = strchr(list, ':'), *fields = colon ? colon + 1 : list;
    bool is_taken = false;
    for (size_t type = 0; type < COUNT_OF(prefixes); type++) {
        if (strncmp(list, prefixes[type], (size_t)(fields - list)) != 0)
            continue;
        if (!change_choice(fields, strings, &options->fields[type], error))
            return false;
        is_taken = true;
    }
    return is_taken ||
           fail(error, "the type before a list of fields is hw, sw, trace, raw or break, not '%.*s'",
                (int)(colon - list), list);
}
