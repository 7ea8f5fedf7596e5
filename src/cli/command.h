/* A command of `unspool`. Each file in commands/ defines one, named after the file: folded.c defines
 * `command_folded`. Parsing, --help, the manual pages and shell completion all come from these. */
#pragma once

#include "base/arena.h"
#include "base/sink.h"
#include "cli/values.h"
#include "profile/tally.h"
#include "usage/option_table.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_REGRESSED = 3, /* diff --fail-above */
};

/* Shared options, by what a command does. */
enum option_group {
    OPTIONS_INPUT = 1 << 0,         /* -i, where binaries are, --arch, --max-stack, --stitch, -j, -q */
    OPTIONS_FILTER = 1 << 1,        /* --event, --pid, --tid, --comm, --cpu, --time */
    OPTIONS_NAMES = 1 << 2,         /* --no-inline, --lines, --no-demangle */
    OPTIONS_WEIGHT = 1 << 3,        /* --weight */
    OPTIONS_OUTPUT = 1 << 4,        /* -o */
    OPTIONS_SEVERAL = 1 << 5,       /* more than one recording, and --split */
    OPTIONS_SOURCE_SEARCH = 1 << 6, /* --source-map, --source-dir */
    OPTIONS_DISASSEMBLER = 1 << 7,  /* --objdump, -M */
    OPTIONS_SOURCE = OPTIONS_SOURCE_SEARCH | OPTIONS_DISASSEMBLER, /* see annotating.h */
};

/* What a command's bare arguments are. */
enum operands {
    OPERANDS_RECORDINGS,
    OPERANDS_PROGRAM, /* and its arguments, so all words from the first on are operands */
    OPERANDS_COMMAND, /* one of unspool's */
    OPERANDS_NAME,    /* of a function, or of events */
};

struct given_option {
    const char *name, *argument;
};

struct invocation {
    const struct command *command;
    ARRAY(const char *) inputs;           /* at least one */
    struct resolver_options resolving;    /* for the first of those */
    ARRAY(struct time_share) time_shares; /* of --time; with only one input, they are in the filter instead */
    enum split split;
    struct symbol_options names;
    const char *output; /* null if not given */
    enum weight weight;
    bool quiet;
    bool omits_closing_line; /* on stack quality */
    struct warnings *warnings;

    const char *operand;              /* the bare argument of a command without OPTIONS_INPUT, or null */
    ARRAY(struct given_option) given; /* the command's own options and those of OPTIONS_SOURCE, in order */
    struct arena strings;             /* pieces of arguments */
    struct progress *progress;
    struct findings *findings; /* unless null, it is shown each recording that is read into a store */
};

struct command {
    const char *name;
    int rank;                /* its position in the list of commands: report is 10, script 20, and so on */
    const char *summary;     /* one line */
    const char *usage;       /* what follows "unspool NAME" */
    const char *description; /* paragraphs, with blank lines between them */
    const char *examples;    /* lines; those that start with "# " explain the next */
    unsigned groups;         /* enum option_group */
    const struct command_option *options;
    const struct declined_option *declined;
    enum operands operands;
    /* If set, bare arguments do not become `inputs`, but stand in `given` under the name "". This checks them
     * once all is parsed, and may add to `inputs`. */
    bool (*take_operands)(struct invocation *invocation, struct error *error);

    enum exit_status (*run)(struct invocation *invocation);
    /* Instead of `run`, for a command that is a program of its own too. `arguments` follow its name. */
    int (*run_unparsed)(char **arguments);
};

/* All commands, in no order; a null one ends the list. Made by the build. */
extern const struct command *const all_commands[];

/* The last argument of one of the command's own options: "" if it had none, null if it was not given. */
const char *invocation_option(const struct invocation *invocation, const char *name);

struct name_list;

/* Adds the comma-separated arguments of all uses of an option. */
void invocation_take_names(struct invocation *invocation, const char *option, struct name_list *list);

/* Each prints to standard error, and returns the status to exit with. */
enum exit_status invocation_misused(const struct invocation *invocation, const char *format, ...)
    PRINTF_LIKE(2);
enum exit_status invocation_failed(const struct invocation *invocation, const struct error *error);

bool invocation_writes_standard_output(const struct invocation *invocation);
/* That, and it is a terminal. */
bool invocation_writes_terminal(const struct invocation *invocation);
/* In either case of letters. */
bool invocation_output_ends_in(const struct invocation *invocation, const char *suffix);

/* sink_open() on -o, or else on standard output. Binary data is refused a terminal. That the output is not
 * the input has been checked before the command runs. */
bool invocation_open_output(const struct invocation *invocation, bool is_binary, struct sink *sink,
                            struct error *error);

/* resolver_pull(), which shows progress instead of returning it. */
enum pulled invocation_pull(const struct invocation *invocation, struct resolver *resolver,
                            struct resolved_sample *sample, struct error *error);
/* At the end: fails with a clear message if there was no sample, or none passed the filter. */
bool invocation_require_samples(const struct invocation *invocation, const struct resolver *resolver,
                                struct error *error);
/* Pulls to the end and requires samples, for a command that asks only for what the resolver keeps. */
bool invocation_read_all(const struct invocation *invocation, struct resolver *resolver, struct error *error);

/* The course of a command that writes as it reads: opens the recording and the output, lets `write` pull
 * to the end, publishes the output if that went well, and concludes. */
typedef bool stream_writer(const struct invocation *invocation, struct resolver *resolver,
                           const void *options, struct sink *sink, struct error *error);
enum exit_status invocation_stream(const struct invocation *invocation, bool is_binary, stream_writer *write,
                                   const void *options);

/* Prints the warnings and, if `resolver` is not null, the closing line on stack quality. */
enum exit_status invocation_done(const struct invocation *invocation, const struct resolver *resolver);
/* The same for a part of the samples. `subject` follows the number of samples, as " of cycles" would. */
enum exit_status invocation_conclude(const struct invocation *invocation,
                                     const struct resolver_summary *summary, const char *subject);
