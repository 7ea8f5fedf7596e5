#include "cli/command.h"
#include "record/options.h"
#include "record/program.h"
#include "record/usage.h"
#include "remote/program.h"

static int run(char **arguments)
{
    const struct record_program program = {"unspool record", RECORD_EXAMPLES("unspool record"),
                                           .uses_cache = true, .record_remotely = remote_record};
    return record_main(&program, arguments);
}

const struct command command_record = {
    .name = "record",
    .rank = 100,
    .summary = "record a command, a process or the machine",
    .usage = RECORD_USAGE,
    .description = RECORD_DESCRIPTION,
    .examples = RECORD_EXAMPLES("unspool record"),
    .options = recorder_options,
    .operands = OPERANDS_PROGRAM,
    .run_unparsed = run,
};
