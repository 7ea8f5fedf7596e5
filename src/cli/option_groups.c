#include "cli/option_groups.h"

static const struct command_option output_options[] = {
    {"output", 'o', "FILE", "write to FILE; - is standard output"},
    {0},
};

static const struct command_option weight_options[] = {
    {"weight", 0, "period|samples|off-cpu|wall",
     "weigh each sample by its period (the default) or as one; or count the nanoseconds that threads waited, "
     "or lived"},
    {0},
};

static const struct command_option several_options[] = {
    {"split", 0, "recording|host", "keep the recordings, or their machines, apart instead of adding them up"},
    {0},
};

static const struct command_option name_options[] = {
    {"no-inline", 0, NULL, "leave out the frames of inlined functions"},
    {"inline", 0, NULL, NULL},
    {"lines", 0, NULL, "give each frame its source file and line"},
    {"no-demangle", 0, NULL, "keep C++, Rust and OCaml names as the linker has them"},
    {"demangle", 0, NULL, NULL},
    {0},
};

static const struct command_option filter_options[] = {
    {"event", 'e', "LIST", "only these events, with or without their modifiers"},
    {"pid", 0, "LIST", "only these processes, such as 412,500-520"},
    {"tid", 0, "LIST", "only these threads"},
    {"comm", 'c', "LIST", "only threads of these names"},
    {"comms", 0, "LIST", NULL},
    {"cpu", 'C', "LIST", "only these processors, such as 0,2-3"},
    {"time", 0, "RANGES",
     "only these times: +START,+STOP in seconds from the start, START,STOP as script prints them, "
     "0%-10%, or 10%/2 for the second tenth"},
    {0},
};

static const struct command_option input_options[] = {
    {"input", 'i', "FILE", "the recording or archive (default: perf.data); - is standard input"},
    {"sysroot", 0, "DIR", "a copy of the recorded machine's files; may be repeated; also --symfs"},
    {"symfs", 0, "DIR", NULL},
    {"debug-dir", 0, "DIR", "search DIR for binaries and debug files, whatever their names; may be repeated"},
    {"buildid-dir", 0, "DIR", "perf's build-id cache (default: ~/.debug)"},
    {"kallsyms", 0, "FILE", "the recorded kernel's /proc/kallsyms or System.map"},
    {"vmlinux", 'k', "FILE", "the recorded kernel's image, with symbols"},
    {"jit-dir", 0, "DIR", "where perf-PID.map and jit-PID.dump files are"},
    {"arch", 0, "x86-64|arm64|arm|riscv64|i386",
     "the recorded kernel's architecture, if the recording does not tell"},
    {"max-stack", 0, "N", "stop each stack after N frames"},
    {"stitch", 0, NULL, "complete stacks that outgrew their snapshot, from other samples"},
    {"jobs", 'j', "N", "use N threads (default: to suit the machine)"},
    {"force", 'f', NULL, NULL},
    {"quiet", 'q', NULL, "print no progress, warnings or closing line"},
    {0},
};

static const struct command_option source_options[] = {
    {"source-map", 0, "FROM=TO", "source that was compiled under FROM is now under TO; may be repeated"},
    {"source-dir", 0, "DIR", "search DIR for source, by the ends of its paths; may be repeated"},
    {0},
};

static const struct command_option disassembler_options[] = {
    {"objdump", 0, "FILE", "the disassembler (default: one for the recorded architecture)"},
    {"disassembler-style", 'M', "STYLE", "for objdump's -M, such as intel"},
    {0},
};

struct option_table command_options(const struct command *command)
{
    struct option_table table = {{
        {"Options", command->options, 0},
        {"Options", output_options, OPTIONS_OUTPUT},
        {"Options", weight_options, OPTIONS_WEIGHT},
        {"Options", several_options, OPTIONS_SEVERAL},
        {"Options", name_options, OPTIONS_NAMES},
        {"Options", help_options, 0},
        {"Finding source", source_options, OPTIONS_SOURCE_SEARCH},
        {"Instructions", disassembler_options, OPTIONS_DISASSEMBLER},
        {"Choosing samples", filter_options, OPTIONS_FILTER},
        {"Reading the recording", input_options, OPTIONS_INPUT},
    }};
    for (size_t i = 0; i < COUNT_OF(table.sections); i++) {
        if (table.sections[i].group & ~command->groups)
            table.sections[i].options = NULL;
    }
    return table;
}
