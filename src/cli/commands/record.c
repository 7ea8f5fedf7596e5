#include "cli/command.h"
#include "record/program.h"
#include "record/usage.h"

#define DESCRIBE(name, letter, argument, help) {name, letter, argument, help},

static const struct command_option options[] = {RECORD_OPTIONS(DESCRIBE){0}};

static int run(int argc, char **argv)
{
    return record_main("unspool record", argc, argv);
}

const struct command command_record = {
    .name = "record",
    .rank = 100,
    .summary = "record a command, a process or the machine",
    .usage = RECORD_USAGE,
    .description = RECORD_DESCRIPTION,
    .examples = RECORD_EXAMPLES("unspool record"),
    .options = options,
    .run_unparsed = run,
};
