#include "record/events/terms.h"

#include "base/lines.h"
#include "record/events/pmus.h"

#include <stdio.h>

struct term {
    struct span name, value; /* the value is empty without "=" */
    bool has_value;
};

static bool take_term(struct span *terms, struct term *term)
{
    if (!terms->size)
        return false;
    while (take_prefix(terms, " "))
        ;
    term->name = take_until(terms, "=,");
    term->has_value = take_prefix(terms, "=");
    if (take_prefix(terms, "'")) {
        term->value = take_until(terms, "'");
        take_prefix(terms, "'");
    } else {
        term->value = take_until(terms, ",");
    }
    take_prefix(terms, ",");
    return true;
}

static bool has_term(struct span terms, struct span name)
{
    for (struct term term; take_term(&terms, &term);)
        if (span_equals(term.name, name))
            return true;
    return false;
}

static bool fail_for_value(const struct term *term, const char *expected, struct error *error)
{
    return fail(error, "the term '%.*s' takes %s, not '%.*s'", SPAN_TEXT(term->name), expected,
                SPAN_TEXT(term->value));
}

static bool set_name(const struct term *term, struct event_choice *choice, struct error *error)
{
    snprintf(choice->name, sizeof choice->name, "%.*s", SPAN_TEXT(term->value));
    choice->is_renamed = true;
    return term->value.size || fail_for_value(term, "a name", error);
}

static bool set_stacks(const struct term *term, struct event_choice *choice, struct error *error)
{
    choice->stacks = span_is(term->value, "no") ? STACKS_NONE : STACKS_FRAME_POINTERS;
    return span_is(term->value, "no") || span_is(term->value, "fp") ||
           fail_for_value(term, "no or fp (for snapshots, give --call-graph)", error);
}

static bool set_rate(const struct term *term, uint64_t value, struct event_choice *choice,
                     struct error *error)
{
    const bool is_period = span_is(term->name, "period");
    choice->period = is_period ? value : 0;
    choice->frequency = is_period ? 0 : value;
    return (value && value <= INT64_MAX) || fail_for_value(term, "a number above 0", error);
}

static bool apply_term(const struct term *term, struct event_choice *choice, struct error *error)
{
    const struct span name = term->name;
    if (span_is(name, "name"))
        return set_name(term, choice, error);
    if (span_is(name, "call-graph"))
        return set_stacks(term, choice, error);
    uint64_t value = 1;
    if (term->has_value && !parse_integer(term->value, &value))
        return fail_for_value(term, "a number", error);
    if (span_is(name, "period") || span_is(name, "freq"))
        return set_rate(term, value, choice, error);
    if (span_is(name, "max-stack")) {
        choice->max_stack = (uint16_t)value;
        return value <= UINT16_MAX || fail_for_value(term, "a number up to 65535", error);
    }
    if (!*choice->pmu)
        return fail(error, "%s takes the terms period, freq, name, call-graph and max-stack, not '%.*s'",
                    choice->name, SPAN_TEXT(name));
    struct span digits = name;
    if (span_is(name, "config"))
        choice->config = value;
    else if (span_is(name, "config1"))
        choice->config1 = value;
    else if (span_is(name, "config2"))
        choice->config2 = value;
    else if (!pmu_set_term(choice, name, value, error))
        return !term->has_value && take_prefix(&digits, "r") && word_to_hex(digits, &choice->config);
    return true;
}

/* An alias may leave a term to the user, as in "event=5,core=?". */
static bool apply_alias(struct span alias, struct span given, struct event_choice *choice,
                        struct error *error)
{
    for (struct term term; take_term(&alias, &term);) {
        if (!span_is(term.value, "?")) {
            if (!apply_term(&term, choice, error))
                return false;
        } else if (!has_term(given, term.name)) {
            return fail(error, "%s/%.*s/ needs the term %.*s=NUMBER too", choice->pmu, SPAN_TEXT(given),
                        SPAN_TEXT(term.name));
        }
    }
    return true;
}

/* Aliases come first, so that the other terms override theirs wherever they stand. */
bool terms_apply(struct span terms, struct event_choice *choice, struct error *error)
{
    struct buffer alias = {0};
    bool is_valid = true;
    for (int pass = 0; pass < 2; pass++) {
        struct span rest = terms;
        for (struct term term; is_valid && take_term(&rest, &term);) {
            const struct span name = span_is(term.name, "event") && term.has_value ? term.value : term.name;
            const bool is_alias = *choice->pmu && (!term.has_value || name.data == term.value.data) &&
                                  pmu_find_alias(choice->pmu, name, &alias);
            if (is_alias && pass == 0)
                is_valid = apply_alias(buffer_span(&alias), terms, choice, error);
            else if (!is_alias && pass == 1)
                is_valid = apply_term(&term, choice, error);
        }
    }
    buffer_deinit(&alias);
    return is_valid;
}

void terms_list_aliases(event_visitor *visit, void *context)
{
    name_list pmus = {0}, aliases = {0};
    pmus_list(&pmus);
    array_for_each (pmu, &pmus) {
        pmu_list_aliases(*pmu, &aliases);
        array_for_each (alias, &aliases) {
            struct event_choice choice = {0};
            struct error ignored;
            snprintf(choice.name, sizeof choice.name, "%s/%s/", *pmu, *alias);
            if (pmu_find(span_of_string(*pmu), &choice) &&
                terms_apply(span_of_string(*alias), &choice, &ignored))
                visit(context, choice.name, NULL, &choice);
        }
        name_list_deinit(&aliases);
    }
    name_list_deinit(&pmus);
}
