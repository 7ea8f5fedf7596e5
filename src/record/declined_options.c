#include "record/declined_options.h"

static const char no_branches[] = "branch records need perf; for callers, the default --call-graph will do";
static const char no_details[] = "that field needs perf; -d records the data's address and source";
static const char no_traces[] = "hardware traces need perf; --overwrite keeps the most recent samples";
static const char no_tuning[] = "leave it out; if samples are lost, enlarge the ring buffers with -m";
static const char no_kernel[] = "leave it out: the recording carries the kernel's symbols";
static const char no_synthesis[] = "leave it out: running tasks are always described, at the start";

const struct declined_option recorder_declined_options[] = {
    {"branch-any", 'b', no_branches},
    {"branch-filter", 'j', no_branches},
    {"cgroup", 'G', "give the group's processes to -p, or use -a --all-cgroups"},
    {"uid", 'u', "use -p \"$(pgrep -d, -u USER)\""},
    {"intr-regs", 'I', "use --user-regs"},
    {"no-samples", 'n', "use -e dummy"},
    {"snapshot", 'S', no_traces},
    {"weight", 'W', no_details},
    {"aux-sample", 0, no_traces},
    {"phys-data", 0, no_details},
    {"data-page-size", 0, no_details},
    {"code-page-size", 0, no_details},
    {"sample-mem-info", 0, no_details},
    {"transaction", 0, no_details},
    {"running-time", 0, no_details},
    {"data-mmap", 0, "use -d"},
    {"group", 0, "use -e '{EVENT,EVENT}'"},
    {"threads", 0, no_tuning},
    {"affinity", 0, no_tuning},
    {"mmap-flush", 0, no_tuning},
    {"no-buffering", 0, "leave it out: samples are written within half a second"},
    {"kcore", 0, no_kernel},
    {"vmlinux", 0, no_kernel},
    {"synth", 0, no_synthesis},
    {"tail-synthesize", 0, no_synthesis},
    {"num-thread-synthesize", 0, no_synthesis},
    {"debuginfod", 0, "set DEBUGINFOD_URLS for the command that reads the recording"},
    {"dry-run", 0, "record the command 'true' with -v -o /dev/null"},
    {0},
};
