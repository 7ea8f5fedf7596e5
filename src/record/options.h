/* What the user asked the recorder for. */
#pragma once

#include "record/output/file_options.h"
#include "record/sampling_options.h"
#include "record/system/numbers.h"
#include "usage/option_table.h"

enum {
    DEFAULT_FREQUENCY = 999, /* not a divisor of a second, so as not to march in step with timers */
};

#define HIGHEST_FREQUENCY UINT64_MAX

enum call_graph {
    CALL_GRAPH_BEST,
    CALL_GRAPH_UNWOUND,
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_SNAPSHOTS,
    CALL_GRAPH_BOTH,
};

/* What goes into the build-id cache. */
struct cache_options {
    uint64_t limit; /* in bytes; zero if nothing is kept */
    bool keeps_all, is_declined;
};

/* Zero or empty where not given. Strings are borrowed from the arguments. */
struct record_options {
    char **arguments; /* all of them, without the program's name */
    char **command;
    id_list pids, tids, cpus;
    bool all_cpus;

    struct sampling_options sampling;
    event_choices events; /* never empty, except with --ssh */
    uint64_t frequency, period;
    bool off_cpu, switch_events;
    enum call_graph call_graph;
    uint32_t snapshot_size;
    uint64_t kept_rate; /* bytes of snapshots that --call-graph unwind may keep, by second and processor */
    bool limits_kept_rate;
    size_t ring_size;

    const char *output;
    int compression_level;
    uint64_t max_size;
    struct file_options files;
    struct cache_options cache;
    const char *ssh_host;
    bool is_for_host;   /* this is the board, and the host tells what was written */
    const char *listed; /* what --list asks for: empty for all events */
    bool quiet, wants_help, wants_version;
};

/* Without --help, which the table adds. */
extern const struct command_option recorder_options[];
struct option_table record_option_table(void);

/* `arguments` follow the program's name. `options` needs record_options_deinit() whatever the result. */
bool record_options_parse(char **arguments, struct record_options *options, struct error *error);
void record_options_settle_cache(struct record_options *options, bool is_on_by_default);
/* Leaves of options with --ssh what is the board's part: one stream to `output`, of which the host makes its
 * files. */
bool record_options_turn_to_board(struct record_options *options, const char *output, struct error *error);
void record_options_deinit(struct record_options *options);

static inline bool is_attaching(const struct record_options *options)
{
    return options->pids.count || options->tids.count;
}

static inline bool is_system_wide(const struct record_options *options)
{
    return !is_attaching(options) && (options->all_cpus || options->cpus.count);
}

static inline bool records_switches(const struct record_options *options)
{
    return options->off_cpu || options->switch_events;
}

/* Whether the command is what is recorded, and not just a timer. */
static inline bool samples_command(const struct record_options *options)
{
    return !is_attaching(options) && !is_system_wide(options);
}
