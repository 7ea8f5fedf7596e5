#include "cli/command.h"
#include "record/options.h"
#include "record/program.h"
#include "record/usage.h"

static int run(char **arguments)
{
    return record_main("unspool record", RECORD_EXAMPLES("unspool record"), true, arguments);
}

const struct command command_record = {
    .name = "record",
    .rank = 100,
    .summary = "record a command, a process or the machine",
    .usage = RECORD_USAGE,
    .description = RECORD_DESCRIPTION,
    .examples = RECORD_EXAMPLES("unspool record"),
    .options = recorder_options,
    .run_unparsed = run,
};
