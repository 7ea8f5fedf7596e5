/* Splits a command line into options and operands. What they mean is the caller's business.
 *
 * It takes -abc, -oFILE, -o FILE, --output=FILE and --output FILE. After "--" all words are operands. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "usage/option_table.h"

/* Set the fields above the blank line, and zero the rest. */
struct option_parser {
    struct option_table table;
    const struct declined_option *declined; /* may be null */
    char **words;                           /* those that are left; a null one ends them */
    bool takes_abbreviations;               /* any start of a name that no other name shares */
    /* Null, or names that a null one ends. A start that only one of them has means that one, whichever other
     * options share it: so a new option takes no abbreviation away. */
    const char *const *senior_names;
    /* Whether an optional argument is the next word. If null, it must be in the option's own word. */
    bool (*is_argument)(const struct command_option *option, const char *word);

    const char *letters; /* what is left of -abc */
    bool has_only_operands;
};

enum parsed_kind {
    PARSED_END,
    PARSED_OPTION,
    PARSED_OPERAND,
    PARSED_UNKNOWN, /* this and the next fill the error */
    PARSED_MISUSED,
};

struct parsed {
    const struct command_option *option;
    unsigned group;    /* of the option's section */
    const char *value; /* the operand, or the option's argument; null if it has none */
    struct span name;  /* as typed, without dashes; empty for a letter */
    char letter;
};

enum parsed_kind option_parser_next(struct option_parser *parser, struct parsed *parsed, struct error *error);

/* Returns false. */
bool option_fail_without_argument(const struct command_option *option, struct error *error);
