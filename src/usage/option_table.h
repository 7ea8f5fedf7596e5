/* A command's options, described once: for the parser, --help, the manual page and shell completion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_OPTION_SECTIONS = 10,
};

struct command_option {
    const char *name;     /* without its dashes; a null one ends a list */
    char letter;          /* or zero */
    const char *argument; /* such as "FILE", "DIR" or "a|b|c", in [] if optional; null for a flag */
    const char *help;     /* null for another spelling of perf's, which is accepted but not listed */
};

/* An option of perf's that is not taken. */
struct declined_option {
    const char *name; /* a null one ends a list */
    char letter;
    const char *advice; /* what to use instead, in one line */
};

struct option_section {
    const char *title; /* neighbours of the same title are listed as one */
    const struct command_option *options;
    unsigned group; /* the command's own mark, to tell whose an option is */
};

/* Sections without options are passed over. */
struct option_table {
    struct option_section sections[MAX_OPTION_SECTIONS];
};

/* -h and --help, which every command takes. */
extern const struct command_option help_options[];

static inline bool option_argument_is_optional(const struct command_option *option)
{
    return option->argument && option->argument[0] == '[';
}

/* Zeroed but for `table`, it stands before the first option. */
struct option_walk {
    struct option_table table;
    const struct command_option *option;
    struct option_section section;
    bool starts_title; /* set by options_next_listed() */
    size_t next_section;
};

bool options_next(struct option_walk *walk);
/* Passes over those that have no help. */
bool options_next_listed(struct option_walk *walk);
