#include "record/options.h"

#include "record/cache/buildid_cache.h"
#include "record/declined_options.h"
#include "record/system/machine.h"
#include "usage/parser.h"

enum {
    DEFAULT_COMPRESSION_LEVEL = 3,
    MAX_COMPRESSION_LEVEL = 22,
    DEFAULT_SNAPSHOT_SIZE = 32 << 10,
    PERF_SNAPSHOT_SIZE = 8 << 10, /* what a bare "dwarf" means to perf, and so here */
    MAX_SNAPSHOT_SIZE = 65528,    /* the kernel's limit */
    MAX_RING_SIZE = 1 << 30,
    DEFAULT_KEPT_RATE = 4 << 20,
    MAX_KEPT_RATE = 1 << 30,
};

const struct command_option recorder_options[] = {
    {"pid", 'p', "PID,...", "record running processes"},
    {"tid", 't', "TID,...", "record running threads"},
    {"all-cpus", 'a', NULL, "record the whole machine"},
    {"cpu", 'C', "LIST", "record these processors, such as 0,2-3"},
    {"ssh", 0, "HOST", "record on HOST or USER@HOST, and fetch the binaries that ran"},
    {"event", 'e', "EVENT,...", "what to sample, in perf's syntax (default: cycles)"},
    {"off-cpu", 0, NULL, "also record where threads wait, and for how long"},
    {"switch-events", 0, NULL, "also record when threads leave and get the processor"},
    {"filter", 0, "EXPRESSION", "a condition on the fields of the last -e's tracepoints"},
    {"exclude-perf", 0, NULL, "leave the recorder's own out of those tracepoints"},
    {"list", 0, "[KIND]", "show the events that this machine can record"},
    {"all-user", 0, NULL, "sample every event in user space only"},
    {"all-kernel", 0, NULL, "sample every event in the kernel only"},
    {"no-inherit", 'i', NULL, "leave out the threads and processes that start"},
    {"per-thread", 0, NULL, NULL},
    {"freq", 'F', "N", "samples per second, or 'max' (default: 999)"},
    {"count", 'c', "N", "sample once in N events instead"},
    {"strict-freq", 0, NULL, "fail if the kernel does not allow that rate"},
    {"delay", 'D', "MS", "start after MS, or sample within 10-20,30-40; -1 waits for --control"},
    {"control", 0, "fifo:IN[,ACK]", "take the commands enable, disable and stop; also fd:N[,N]"},
    {"call-graph", 0, "MODE[,SIZE]", "unwind, dwarf, dwarf+fp or fp[,DEPTH] (default: unwind,32768)"},
    {"keep-snapshots", 0, "SIZE", "stack bytes that unwind may keep, a second and processor (default: 4M)"},
    {"frame-pointers", 'g', NULL, "the same as --call-graph fp"},
    {"user-callchains", 0, NULL, "leave the kernel's frames out of stacks"},
    {"kernel-callchains", 0, NULL, "leave user space out of stacks"},
    {"user-regs", 0, "[NAME,...]", "add these registers to each sample"},
    {"data", 'd', NULL, "add the address of the data, and map all memory"},
    {"sample-cpu", 0, NULL, "add the processor"},
    {"period", 'P', NULL, "add the period, even with -c"},
    {"raw-samples", 'R', NULL, "add the raw data, even to what is no tracepoint"},
    {"all-cgroups", 0, NULL, "add the control group"},
    {"sample-identifier", 0, NULL, NULL},
    {"timestamp", 'T', NULL, NULL},
    {"namespaces", 0, NULL, "record each thread's namespaces"},
    {"stat", 's', NULL, "record the counts of each thread that ends"},
    {"clockid", 'k', "CLOCK", "the clock of all times (default: monotonic)"},
    {"realtime", 'r', "PRIORITY", "run the recorder under SCHED_FIFO"},
    {"buildid-mmap", 0, NULL, NULL},
    {"no-bpf-event", 0, NULL, NULL},
    {"proc-map-timeout", 0, "MS", NULL},
    {"aio", 0, "[N]", NULL},
    {"mmap-pages", 'm', "N", "each ring buffer's pages, or a size such as 4M"},
    {"compression-level", 'z', "[N]", "zstd's level; 0 for none (default: 3)"},
    {"output", 'o', "FILE", "where to write; - streams (default: perf.data)"},
    {"max-size", 0, "SIZE", "stop before the output outgrows SIZE, such as 20M"},
    {"overwrite", 0, "[SIZE]",
     "keep the last SIZE in memory; write it at the end and on SIGUSR2 (default: 8M)"},
    {"switch-output", 0, "[WHEN]",
     "start a new file after a time (30s), a size (20M) or 'signal' (the default)"},
    {"switch-max-files", 0, "N", "keep only the latest N of those files"},
    {"timestamp-filename", 0, NULL, "append the time to the file's name"},
    {"buildid-cache", 0, "[SIZE]",
     "keep sampled binaries in ~/.debug, up to SIZE (default: 2G; off in unspool-record)"},
    {"buildid-all", 0, NULL, "keep every mapped binary there, sampled or not"},
    {"no-buildid-cache", 'N', NULL, "keep none"},
    {"no-buildid", 'B', NULL, NULL},
    {"quiet", 'q', NULL, "print only errors and lost samples"},
    {"verbose", 'v', NULL, "print what is asked of the kernel"},
    {"version", 0, NULL, "show the version"},
    {0},
};

/* Those of the first release, whose abbreviations scripts may hold. */
static const char *const senior_names[] = {
    "pid",
    "tid",
    "all-cpus",
    "cpu",
    "event",
    "freq",
    "count",
    "call-graph",
    "frame-pointers",
    "mmap-pages",
    "compression-level",
    "output",
    "max-size",
    "quiet",
    "version",
    "help",
    NULL,
};

struct option_table record_option_table(void)
{
    return (struct option_table){{{"Options", recorder_options, 0}, {"Options", help_options, 0}}};
}

static bool parse_count(struct span text, uint64_t least, uint64_t most, uint64_t *value)
{
    return take_decimal(&text, value) && !text.size && *value >= least && *value <= most;
}

static bool parse_ring_size(struct span text, struct record_options *options)
{
    uint64_t size;
    if (parse_count(text, 0, UINT32_MAX, &size))
        size *= machine_page_size();
    else if (!parse_size(text, MAX_RING_SIZE, &size))
        return false;
    if (!size || size > MAX_RING_SIZE)
        return false;
    for (options->ring_size = machine_page_size(); options->ring_size < size;)
        options->ring_size *= 2;
    return true;
}

static bool parse_call_graph(struct span text, struct record_options *options)
{
    if (take_prefix(&text, "fp")) {
        options->call_graph = CALL_GRAPH_FRAME_POINTERS;
        uint64_t depth = 0;
        const bool is_valid =
            !text.size || (take_prefix(&text, ",") && parse_count(text, 1, UINT16_MAX, &depth));
        options->sampling.max_stack = (uint16_t)depth;
        return is_valid;
    }
    uint64_t size = PERF_SNAPSHOT_SIZE;
    if (take_prefix(&text, "unwind")) {
        options->call_graph = CALL_GRAPH_UNWOUND;
        size = DEFAULT_SNAPSHOT_SIZE;
    } else if (take_prefix(&text, "dwarf")) {
        options->call_graph = take_prefix(&text, "+fp") ? CALL_GRAPH_BOTH : CALL_GRAPH_SNAPSHOTS;
    } else {
        return false;
    }
    if (text.size && !(take_prefix(&text, ",") && parse_size(text, 64 << 10, &size)))
        return false;
    options->snapshot_size = (uint32_t)MIN((size + 7) & ~UINT64_C(7), MAX_SNAPSHOT_SIZE);
    return true;
}

static bool parse_kept_rate(struct span text, struct record_options *options)
{
    options->limits_kept_rate = true;
    return parse_count(text, 0, 0, &options->kept_rate) ||
           parse_size(text, MAX_KEPT_RATE, &options->kept_rate);
}

static bool parse_compression_level(struct span text, struct record_options *options)
{
    uint64_t level = DEFAULT_COMPRESSION_LEVEL;
    const bool is_valid = !text.size || parse_count(text, 0, MAX_COMPRESSION_LEVEL, &level);
    options->compression_level = (int)level;
    return is_valid;
}

static bool parse_frequency(struct span text, struct record_options *options)
{
    options->frequency = HIGHEST_FREQUENCY;
    if (span_is(text, "max"))
        return true;
    const uint64_t unit = text.size && (text.data[text.size - 1] | 0x20) == 'k' ? 1000 : 1;
    const bool is_valid =
        parse_count(span_slice(text, 0, text.size - (unit > 1)), 1, INT32_MAX / unit, &options->frequency);
    options->frequency *= unit;
    return is_valid;
}

static bool parse_tasks(struct span text, id_list *ids)
{
    return id_list_parse(text, false, ids) && !id_list_has(ids, 0);
}

/* Null if the argument is good; otherwise what it should have been. */
static const char *apply_argument(const struct command_option *option, struct span text,
                                  struct record_options *options)
{
    switch (option->letter) {
    case 'p':
        return parse_tasks(text, &options->pids) ? NULL : "process ids with commas between them";
    case 't':
        return parse_tasks(text, &options->tids) ? NULL : "thread ids with commas between them";
    case 'C':
        return id_list_parse(text, true, &options->cpus) ? NULL : "a list such as 0,2-3";
    case 'F':
        return parse_frequency(text, options) ? NULL : "a number above 0, or 'max'";
    case 'c':
        return parse_count(text, 1, INT64_MAX, &options->period) ? NULL : "a number above 0";
    case 'm':
        return parse_ring_size(text, options) ? NULL : "a number of pages or a size such as 4M, up to 1G";
    case 'z':
        return parse_compression_level(text, options) ? NULL : "a level from 0 to 22";
    case 'o':
        options->output = (const char *)text.data;
        return text.size ? NULL : "a file, or -";
    default:
        if (strcmp(option->name, "ssh") == 0) {
            options->ssh_host = (const char *)text.data;
            return text.size && text.data[0] != '-' ? NULL : "a host as ssh knows it";
        }
        if (strcmp(option->name, "max-size") == 0)
            return parse_size(text, INT64_MAX, &options->max_size) ? NULL : "a size such as 500K, 20M or 1G";
        if (strcmp(option->name, "buildid-cache") == 0) {
            options->cache.limit = BUILDID_CACHE_DEFAULT_LIMIT;
            return !text.size || parse_size(text, INT64_MAX, &options->cache.limit)
                       ? NULL
                       : "a size such as 500M or 10G";
        }
        if (strcmp(option->name, "keep-snapshots") == 0)
            return parse_kept_rate(text, options) ? NULL : "0, or a size such as 64K, up to 1G";
        if (strcmp(option->name, "overwrite") == 0)
            return file_options_parse_window(&options->files, text) ? NULL
                                                                    : "a size from 4K, such as 64K or 20M";
        if (strcmp(option->name, "switch-output") == 0)
            return file_options_parse_switch(&options->files, text)
                       ? NULL
                       : "'signal', a time with s, m, h or d, or a size with B, K, M or G";
        if (strcmp(option->name, "switch-max-files") == 0)
            return parse_count(text, 1, INT32_MAX, &options->files.max_count) ? NULL : "a number above 0";
        return parse_call_graph(text, options)
                   ? NULL
                   : "unwind, dwarf or dwarf+fp, each with ,SIZE up to 64K if you like; or fp[,DEPTH]";
    }
}

static void apply_flag(const struct command_option *option, struct record_options *options)
{
    options->all_cpus |= option->letter == 'a';
    options->off_cpu |= strcmp(option->name, "off-cpu") == 0;
    options->switch_events |= strcmp(option->name, "switch-events") == 0;
    options->quiet |= option->letter == 'q';
    options->wants_help |= option->letter == 'h';
    options->wants_version |= strcmp(option->name, "version") == 0;
    options->files.has_timestamp |= strcmp(option->name, "timestamp-filename") == 0;
    options->cache.keeps_all |= strcmp(option->name, "buildid-all") == 0;
    /* -B spares perf its pass over the recording, and with it the cache. Here there is no such pass. */
    options->cache.is_declined |= option->letter == 'N' || option->letter == 'B';
    /* As in perf, -g yields to --call-graph in either order. */
    if (option->letter == 'g' && options->call_graph == CALL_GRAPH_BEST)
        options->call_graph = CALL_GRAPH_FRAME_POINTERS;
}

static bool apply(const struct command_option *option, const char *argument, struct record_options *options,
                  struct error *error)
{
    const enum option_result result = sampling_options_apply(&options->sampling, option, argument, error);
    if (result != OPTION_NOT_MINE)
        return result == OPTION_APPLIED;
    if (!option->argument) {
        apply_flag(option, options);
        return true;
    }
    if (strcmp(option->name, "list") == 0) {
        options->listed = argument;
        return true;
    }
    const char *expected = apply_argument(option, span_of_string(argument), options);
    return !expected || fail(error, "--%s takes %s, not '%s'", option->name, expected, argument);
}

/* After "--overwrite 20M", the size is where the command should be. */
static bool check_command(const struct command_option *before, const char *word, struct error *error)
{
    struct file_options trial = {0};
    const struct span text = span_of_string(word);
    const bool is_value =
        before && text.size && word[0] >= '0' && word[0] <= '9' &&
        ((strcmp(before->name, "overwrite") == 0 && file_options_parse_window(&trial, text)) ||
         (strcmp(before->name, "switch-output") == 0 && file_options_parse_switch(&trial, text)));
    return !is_value || fail(error, "write --%s=%s, with no space", before->name, word);
}

/* Up to the command, whose arguments are its own. */
static bool apply_all(char **arguments, struct record_options *options, struct error *error)
{
    struct option_parser parser = {.table = record_option_table(),
                                   .declined = recorder_declined_options,
                                   .words = arguments,
                                   .takes_abbreviations = true,
                                   .senior_names = senior_names};
    for (const struct command_option *bare = NULL; !options->wants_help;) {
        struct parsed parsed;
        switch (option_parser_next(&parser, &parsed, error)) {
        case PARSED_OPTION:
            if (!apply(parsed.option, parsed.value ? parsed.value : "", options, error))
                return false;
            bare = parsed.value ? NULL : parsed.option;
            break;
        case PARSED_OPERAND:
            options->command = parser.words - 1;
            return check_command(bare, options->command[0], error);
        case PARSED_END:
            return true;
        case PARSED_UNKNOWN:
        case PARSED_MISUSED:
            return false;
        }
    }
    return true;
}

static bool check_together(const struct record_options *options, struct error *error)
{
    if (options->frequency && options->period)
        return fail(error, "give either -F or -c, not both");
    if (options->limits_kept_rate &&
        (options->call_graph == CALL_GRAPH_SNAPSHOTS || options->call_graph == CALL_GRAPH_BOTH))
        return fail(error,
                    "--call-graph dwarf keeps every snapshot: --keep-snapshots is for --call-graph unwind");
    if (options->off_cpu && options->cpus.count)
        return fail(error,
                    "a thread that runs on another processor would seem to wait: give --off-cpu without -C");
    if (options->all_cpus && is_attaching(options))
        return fail(error, "-a records every process: give it without -p and -t");
    if (options->ssh_host && options->sampling.control)
        return fail(error, "--control does not reach through --ssh");
    if (samples_command(options) && !options->command)
        return fail(error, "nothing to record: give a command, -p, -t, -a or -C");
    return file_options_check(&options->files, options->max_size, error);
}

bool record_options_parse(char **arguments, struct record_options *options, struct error *error)
{
    *options = (struct record_options){.arguments = arguments,
                                       .snapshot_size = DEFAULT_SNAPSHOT_SIZE,
                                       .kept_rate = DEFAULT_KEPT_RATE,
                                       .output = "perf.data",
                                       .compression_level = DEFAULT_COMPRESSION_LEVEL};
    if (!apply_all(arguments, options, error))
        return false;
    if (options->wants_help || options->wants_version)
        return true;
    if (options->listed) {
        options->listed = !*options->listed && options->command ? options->command[0] : options->listed;
        return !options->ssh_host || fail(error, "--list shows this machine's events: run it on the board");
    }
    /* Registers stay in a sample only beside its snapshot or the kernel's chain. */
    if (options->call_graph == CALL_GRAPH_BEST && options->sampling.registers)
        options->call_graph = CALL_GRAPH_SNAPSHOTS;
    if (options->call_graph == CALL_GRAPH_UNWOUND && options->sampling.registers)
        return fail(error, "--call-graph unwind keeps no registers: use dwarf or fp with --user-regs");
    if (options->sampling.only_kernel_chains)
        options->call_graph = CALL_GRAPH_FRAME_POINTERS;
    /* A board has its own events. */
    return (options->ssh_host || sampling_options_choose(&options->sampling, &options->events, error)) &&
           check_together(options, error);
}

void record_options_settle_cache(struct record_options *options, bool is_on_by_default)
{
    struct cache_options *cache = &options->cache;
    if (cache->is_declined)
        cache->limit = 0;
    else if (!cache->limit && (is_on_by_default || cache->keeps_all))
        cache->limit = BUILDID_CACHE_DEFAULT_LIMIT;
}

bool record_options_turn_to_board(struct record_options *options, const char *output, struct error *error)
{
    options->ssh_host = NULL;
    options->is_for_host = true;
    options->output = output;
    options->compression_level = DEFAULT_COMPRESSION_LEVEL;
    options->max_size = 0;
    options->cache = (struct cache_options){0};
    options->files = (struct file_options){0};
    return sampling_options_choose(&options->sampling, &options->events, error);
}

void record_options_deinit(struct record_options *options)
{
    array_deinit(&options->pids);
    array_deinit(&options->tids);
    array_deinit(&options->cpus);
    array_deinit(&options->events);
    sampling_options_deinit(&options->sampling);
}
