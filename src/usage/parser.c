#include "usage/parser.h"

#include "base/buffer.h"
#include "usage/suggestion.h"

bool option_fail_without_argument(const struct command_option *option, struct error *error)
{
    return fail(error, "--%s needs an argument: %s", option->name, option->argument);
}

static void choose(const struct option_walk *walk, struct parsed *parsed)
{
    parsed->option = walk->option;
    parsed->group = walk->section.group;
}

static bool find_letter(const struct option_parser *parser, struct parsed *parsed, struct error *error)
{
    for (struct option_walk walk = {.table = parser->table}; options_next(&walk);) {
        if (walk.option->letter == parsed->letter) {
            choose(&walk, parsed);
            return true;
        }
    }
    return fail(error, "unknown option -%c", parsed->letter);
}

static bool abbreviates(const struct option_parser *parser, struct span name,
                        const struct command_option *option)
{
    return parser->takes_abbreviations && name.size && span_starts_with(span_of_string(option->name), name);
}

static bool fail_as_ambiguous(const struct option_parser *parser, struct span name, size_t matches,
                              struct error *error)
{
    struct buffer names = {0};
    for (struct option_walk walk = {.table = parser->table}; options_next(&walk);) {
        if (!abbreviates(parser, name, walk.option))
            continue;
        matches--;
        buffer_printf(&names, "--%s%s", walk.option->name, matches > 1 ? ", " : matches ? " or " : "");
    }
    fail(error, "ambiguous option --%.*s; did you mean %s?", (int)name.size, (const char *)name.data,
         buffer_string(&names));
    buffer_deinit(&names);
    return false;
}

static bool fail_as_unknown(const struct option_parser *parser, struct span name, struct error *error)
{
    struct buffer typed = {0};
    buffer_append(&typed, name.data, name.size);
    struct suggestion suggestion = {.typed = buffer_string(&typed)};
    for (struct option_walk walk = {.table = parser->table}; options_next(&walk);)
        suggestion_consider(&suggestion, walk.option->name);
    if (suggestion.best)
        fail(error, "unknown option --%s; did you mean --%s?", suggestion.typed, suggestion.best);
    else
        fail(error, "unknown option --%s", suggestion.typed);
    buffer_deinit(&typed);
    return false;
}

static bool is_senior(const struct option_parser *parser, const struct command_option *option)
{
    for (const char *const *name = parser->senior_names; name && *name; name++)
        if (strcmp(*name, option->name) == 0)
            return true;
    return false;
}

static bool find_name(const struct option_parser *parser, struct parsed *parsed, struct error *error)
{
    size_t matches = 0, senior_matches = 0;
    for (struct option_walk walk = {.table = parser->table}; options_next(&walk);) {
        if (span_equals(parsed->name, span_of_string(walk.option->name))) {
            choose(&walk, parsed);
            return true;
        }
        if (!abbreviates(parser, parsed->name, walk.option))
            continue;
        if (!senior_matches)
            choose(&walk, parsed);
        matches++;
        senior_matches += is_senior(parser, walk.option);
    }
    if (matches > 1 && senior_matches != 1)
        return fail_as_ambiguous(parser, parsed->name, matches, error);
    return matches || fail_as_unknown(parser, parsed->name, error);
}

/* `parsed->value` holds what the option's own word had of an argument, or is null. */
static bool take_argument(struct option_parser *parser, struct parsed *parsed, struct error *error)
{
    const struct command_option *option = parsed->option;
    if (!option->argument)
        return !parsed->value || fail(error, "--%s takes no argument", option->name);
    if (parsed->value)
        return true;
    const char *next = *parser->words;
    if (option_argument_is_optional(option) &&
        !(next && parser->is_argument && parser->is_argument(option, next)))
        return true;
    if (!next)
        return option_fail_without_argument(option, error);
    parsed->value = *parser->words++;
    return true;
}

static enum parsed_kind unknown(const struct option_parser *parser, const struct parsed *parsed,
                                struct error *error)
{
    for (const struct declined_option *option = parser->declined; option && option->name; option++) {
        if (parsed->letter && parsed->letter == option->letter)
            fail(error, "perf's -%c is not taken: %s", option->letter, option->advice);
        else if (span_equals(parsed->name, span_of_string(option->name)))
            fail(error, "perf's --%s is not taken: %s", option->name, option->advice);
    }
    return PARSED_UNKNOWN;
}

static enum parsed_kind parse_name(struct option_parser *parser, const char *word, struct parsed *parsed,
                                   struct error *error)
{
    const size_t length = strcspn(word, "=");
    parsed->name = (struct span){(const uint8_t *)word, length};
    parsed->value = word[length] ? word + length + 1 : NULL;
    if (!find_name(parser, parsed, error))
        return unknown(parser, parsed, error);
    return take_argument(parser, parsed, error) ? PARSED_OPTION : PARSED_MISUSED;
}

static enum parsed_kind parse_letter(struct option_parser *parser, const char *letters, struct parsed *parsed,
                                     struct error *error)
{
    parsed->letter = letters[0];
    if (!find_letter(parser, parsed, error))
        return unknown(parser, parsed, error);
    const char *rest = letters[1] ? letters + 1 : NULL;
    parser->letters = parsed->option->argument ? NULL : rest;
    parsed->value = parsed->option->argument ? rest : NULL;
    return take_argument(parser, parsed, error) ? PARSED_OPTION : PARSED_MISUSED;
}

enum parsed_kind option_parser_next(struct option_parser *parser, struct parsed *parsed, struct error *error)
{
    *parsed = (struct parsed){0};
    if (parser->letters)
        return parse_letter(parser, parser->letters, parsed, error);
    if (!parser->has_only_operands && *parser->words && strcmp(*parser->words, "--") == 0) {
        parser->has_only_operands = true;
        parser->words++;
    }
    if (!*parser->words)
        return PARSED_END;
    const char *word = *parser->words++;
    if (parser->has_only_operands || word[0] != '-' || !word[1]) {
        parsed->value = word;
        return PARSED_OPERAND;
    }
    return word[1] == '-' ? parse_name(parser, word + 2, parsed, error)
                          : parse_letter(parser, word + 1, parsed, error);
}
