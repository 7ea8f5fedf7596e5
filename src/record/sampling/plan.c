#include "record/sampling/plan.h"

#include "perfdata/format.h"
#include "perfdata/waits.h"
#include "record/events/pmus.h"
#include "record/events/syntax.h"
#include "record/sampling/gears.h"
#include "record/sampling/registers.h"
#include "record/system/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    USUAL_SAMPLE_SIZE = 256, /* without a snapshot */
    ASSUMED_FREQUENCY = 4000,
    MAX_LOOK_SIZE = 63 << 10, /* the sample must fit a record */
};

struct planner {
    struct plan *plan;
    const struct record_options *options;
    struct warnings *warnings;
    int tid;            /* what trials are opened on */
    uint64_t registers; /* those of --user-regs */
    bool takes_snapshots, samples_registers;
};

static bool choose_cpus(struct plan *plan, const struct record_options *options, struct error *error)
{
    id_list present = {0}, online = {0};
    machine_list_cpus("present", &present);
    machine_list_cpus("online", &online);
    array_for_each (cpu, &present) {
        const bool is_sampled = !options->cpus.count || id_list_has(&options->cpus, *cpu);
        array_push(&plan->cpus, (struct planned_cpu){*cpu, is_sampled, id_list_has(&online, *cpu)});
    }
    bool is_valid = true;
    array_for_each (cpu, &options->cpus) {
        if (is_valid && !id_list_has(&online, *cpu))
            is_valid = fail(error, "processor %d %s", *cpu,
                            id_list_has(&present, *cpu) ? "is offline" : "does not exist");
    }
    array_deinit(&present);
    array_deinit(&online);
    return is_valid;
}

struct perf_event_attr planned_event_attr(const struct planned_event *event)
{
    struct perf_event_attr attr = event->attr;
    if (event->is_read && event->is_member) {
        attr.sample_period = attr.precise_ip = 0;
        attr.freq = false;
        attr.sample_regs_user = attr.sample_stack_user = 0;
        attr.sample_type &= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    } else if (event->is_read) {
        attr.sample_type = (attr.sample_type & ~(uint64_t)PERF_SAMPLE_PERIOD) | PERF_SAMPLE_READ;
        attr.read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
    }
    return attr;
}

bool planned_event_runs_on(const struct planned_event *event, int cpu)
{
    return !event->cpus.count || id_list_has(&event->cpus, cpu);
}

/* Each processor is tried, since those of one machine may have different counters. Leaves errno set. */
static bool is_event_accepted(const struct planner *planner, const struct planned_event *event)
{
    struct perf_event_attr trial = planned_event_attr(event);
    trial.disabled = true;
    errno = ENODEV;
    bool is_opened = false;
    array_for_each (cpu, &planner->plan->cpus) {
        if (!cpu->is_online || !cpu->is_sampled || !planned_event_runs_on(event, cpu->number))
            continue;
        const int descriptor = event_open(&trial, planner->tid, cpu->number, NO_GROUP);
        if (descriptor < 0)
            return false;
        is_opened = true;
        if (trial.type == PERF_TYPE_TRACEPOINT)
            array_push(&planner->plan->held, descriptor);
        else
            close(descriptor);
        if (trial.type == PERF_TYPE_SOFTWARE || trial.type == PERF_TYPE_TRACEPOINT)
            break;
    }
    return is_opened;
}

static bool is_accepted(const struct planner *planner, const struct perf_event_attr *attr)
{
    return is_event_accepted(planner, &(struct planned_event){.attr = *attr});
}

static bool drop_newest_feature(struct perf_event_attr *attr)
{
    if (attr->read_format) { /* Linux 6.0 */
        attr->read_format = 0;
    } else if (attr->build_id) { /* 5.12 */
        attr->build_id = false;
    } else if (attr->use_clockid) { /* 4.1 */
        attr->use_clockid = false;
        attr->clockid = 0;
    } else if (attr->mmap2) { /* 3.16 */
        attr->mmap2 = attr->comm_exec = false;
    } else {
        return false;
    }
    return true;
}

/* Those that end every record, and so must be the same for all events. */
static uint64_t choose_common_fields(const struct record_options *options)
{
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      (options->sampling.fields & (PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    if (options->events.count > 1 || is_attaching(options) || records_switches(options))
        fields |= PERF_SAMPLE_IDENTIFIER;
    if (options->all_cpus || options->cpus.count || records_switches(options))
        fields |= PERF_SAMPLE_CPU;
    array_for_each (event, &options->events)
        fields |= (event->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_CPU : 0) |
                  (event->modifiers.reads_group ? PERF_SAMPLE_IDENTIFIER : 0);
    return fields;
}

static bool plan_containers(const struct planner *planner, struct error *error)
{
    struct perf_event_attr *tracker = &planner->plan->tracker;
    tracker->namespaces = planner->options->sampling.tracks_namespaces;
    if (tracker->namespaces && !is_accepted(planner, tracker))
        return fail_errno(error, "--namespaces needs Linux 4.12, and root or CAP_PERFMON");
    tracker->cgroup = (planner->options->sampling.fields & PERF_SAMPLE_CGROUP) != 0;
    struct perf_event_attr trial = *tracker;
    trial.sample_type |= PERF_SAMPLE_CGROUP;
    return !tracker->cgroup || is_accepted(planner, &trial) ||
           fail_errno(error, "--all-cgroups needs Linux 5.7 with CONFIG_CGROUP_PERF");
}

static bool plan_tracker(struct planner *planner, struct error *error)
{
    const struct sampling_options *sampling = &planner->options->sampling;
    struct perf_event_attr *tracker = &planner->plan->tracker;
    *tracker = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = EVENT_ATTR_SIZE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = choose_common_fields(planner->options),
        .read_format = READ_FORMAT_LOST,
        .exclude_kernel = true,
        .exclude_hv = true,
        .mmap = true,
        .comm = true,
        .task = true,
        .sample_id_all = true,
        .mmap2 = true,
        .comm_exec = true,
        .use_clockid = true,
        .build_id = true,
        .clockid = sampling->has_clock ? sampling->clock : CLOCK_MONOTONIC, /* as jitdumps have it */
    };
    while (!is_accepted(planner, tracker))
        if ((errno != EINVAL && errno != E2BIG) || !drop_newest_feature(tracker))
            return event_fail(tracker, planner->tid, "any event", error);
    if (!tracker->use_clockid && sampling->has_clock)
        return fail(error, "this kernel cannot stamp samples with that clock: leave out -k");
    if (!tracker->use_clockid)
        warnings_add(planner->warnings,
                     "this kernel cannot stamp samples with CLOCK_MONOTONIC, so the times in "
                     "jitdump files will not match");
    return plan_containers(planner, error);
}

static bool choose_call_graph(struct planner *planner, struct error *error)
{
    struct perf_event_attr trial = planner->plan->tracker;
    trial.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    trial.sample_regs_user = 1;
    trial.sample_stack_user = 8;
    planner->samples_registers = planner->plan->arch != ARCH_UNKNOWN && is_accepted(planner, &trial);

    const enum call_graph wanted = planner->options->call_graph;
    planner->takes_snapshots = planner->samples_registers && wanted != CALL_GRAPH_FRAME_POINTERS;
    planner->plan->unwinds =
        planner->takes_snapshots && (wanted == CALL_GRAPH_BEST || wanted == CALL_GRAPH_UNWOUND);
    /* perf reads unwind tables through the mappings that are not executable. */
    planner->plan->tracker.mmap_data =
        planner->takes_snapshots || planner->options->sampling.fields & PERF_SAMPLE_ADDR;
    if (planner->samples_registers || wanted == CALL_GRAPH_FRAME_POINTERS)
        return true;
    const char *cause = planner->plan->arch == ARCH_UNKNOWN ? "unspool does not unwind this architecture"
                                                            : "the kernel lacks HAVE_PERF_USER_STACK_DUMP";
    warnings_add(planner->warnings, "no stack snapshots: %s; recording frame-pointer chains", cause);
    return wanted == CALL_GRAPH_BEST || fail(error, "no stack snapshots: %s; use --call-graph fp", cause);
}

/* Unless told otherwise, every hit of a tracepoint or a breakpoint is a sample. */
static bool choose_rate(const struct planner *planner, const struct event_choice *choice,
                        struct perf_event_attr *attr, struct error *error)
{
    const struct record_options *options = planner->options;
    const bool has_own = choice->period || choice->frequency;
    const uint64_t period = has_own ? choice->period : options->period;
    const uint64_t frequency = has_own ? choice->frequency : options->frequency;
    /* With this field, the kernel samples every software event whatever the period. */
    attr->sample_type |= period ? 0 : PERF_SAMPLE_PERIOD;
    if (period ||
        (!frequency && (choice->type == PERF_TYPE_TRACEPOINT || choice->type == PERF_TYPE_BREAKPOINT))) {
        attr->sample_period = MAX(period, 1);
        return true;
    }
    const uint64_t wanted = frequency ? frequency : DEFAULT_FREQUENCY;
    const uint64_t limit = (uint64_t)machine_setting("perf_event_max_sample_rate", 100000);
    attr->freq = true;
    attr->sample_freq = MIN(wanted, limit);
    if (wanted <= limit || wanted == HIGHEST_FREQUENCY)
        return true;
    warnings_add(planner->warnings,
                 "sampling at %u Hz, the most that kernel.perf_event_max_sample_rate allows",
                 (unsigned)limit);
    return !options->sampling.has_strict_frequency ||
           fail(error, "--strict-freq: kernel.perf_event_max_sample_rate allows only %u Hz", (unsigned)limit);
}

static bool choose_stacks(const struct planner *planner, const struct event_choice *choice,
                          struct perf_event_attr *attr, struct error *error)
{
    const struct record_options *options = planner->options;
    attr->sample_regs_user = planner->registers;
    if (choice->stacks != STACKS_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->sample_max_stack = choice->max_stack ? choice->max_stack : options->sampling.max_stack;
        /* Newer kernels take a chain of the kernel's for sampling the kernel. */
        attr->exclude_callchain_kernel = attr->exclude_kernel || options->sampling.only_user_chains;
        attr->exclude_callchain_user = options->sampling.only_kernel_chains;
    }
    if (planner->takes_snapshots && choice->stacks == STACKS_AS_OTHERS) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = options->snapshot_size;
        attr->sample_regs_user |= registers_for_snapshots(planner->plan->arch);
        attr->exclude_callchain_user = options->call_graph != CALL_GRAPH_BOTH;
    } else if (planner->samples_registers && choice->stacks != STACKS_NONE && !attr->exclude_callchain_user) {
        attr->sample_regs_user |= registers_for_chains(planner->plan->arch);
    }
    attr->sample_type |= attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
    const int limit = attr->sample_max_stack ? machine_setting("perf_event_max_stack", 0) : 0;
    return attr->sample_max_stack <= limit ||
           fail(error, "chains of %u frames need kernel.perf_event_max_stack, which is %d, to be raised",
                attr->sample_max_stack, limit);
}

static bool describe_sampling(const struct planner *planner, const struct event_choice *choice,
                              struct perf_event_attr *attr, struct error *error)
{
    const struct perf_event_attr *tracker = &planner->plan->tracker;
    const struct event_modifiers *modifiers = &choice->modifiers;
    const bool is_restricted = modifiers->user || modifiers->kernel || modifiers->hypervisor;
    *attr = (struct perf_event_attr){
        .type = choice->type,
        .size = EVENT_ATTR_SIZE,
        .config = choice->config,
        .sample_type = tracker->sample_type | planner->options->sampling.fields | PERF_SAMPLE_IP |
                       (choice->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0),
        .read_format = tracker->read_format,
        .disabled = true,
        .pinned = modifiers->pinned && !choice->is_member,
        .exclusive = modifiers->exclusive && !choice->is_member,
        .exclude_user = is_restricted && !modifiers->user,
        .exclude_kernel = is_restricted && !modifiers->kernel,
        .exclude_hv = is_restricted && !modifiers->hypervisor,
        .exclude_idle = modifiers->not_idle,
        .inherit_stat = planner->options->sampling.counts_threads,
        .precise_ip = modifiers->precision & 3U,
        .sample_id_all = true,
        .exclude_host = modifiers->guest && !modifiers->host,
        .exclude_guest = modifiers->host && !modifiers->guest,
        .use_clockid = tracker->use_clockid,
        .bp_type = choice->breakpoint_type,
        .config1 = choice->config1,
        .config2 = choice->config2,
        .clockid = tracker->clockid,
    };
    return choose_rate(planner, choice, attr, error) && choose_stacks(planner, choice, attr, error);
}

/* Tries the variations that change nothing for the user. On failure `event` is as it was, and errno set. */
static bool fit_to_counter(const struct planner *planner, struct planned_event *event)
{
    struct planned_event trial = *event;
    if (is_event_accepted(planner, &trial))
        return true;
    /* Only hardware counters of machines with SVE give the vector length. */
    trial.attr.sample_regs_user &= ~REGISTER_VECTOR_GRANULES;
    bool fits = is_event_accepted(planner, &trial);
    if (!fits && errno == EOPNOTSUPP &&
        !trial.attr.exclude_host) { /* Apple's counters refuse to count in guests */
        trial.attr.exclude_guest = true;
        fits = is_event_accepted(planner, &trial);
    }
    if (fits)
        *event = trial;
    return fits;
}

static bool fall_back(const struct planner *planner, struct event_choice *choice, int cause)
{
    struct event_modifiers *modifiers = &choice->modifiers;
    const bool is_forbidden = cause == EACCES || cause == EPERM;
    if (is_forbidden && !modifiers->user && !modifiers->kernel) {
        warnings_add(planner->warnings, "sampling user space only: %s", paranoia_remedy(1).message);
        modifiers->user = true;
        return true;
    }
    if (modifiers->takes_less_precision && modifiers->precision) {
        modifiers->precision--;
        return true;
    }
    const bool is_cycles = choice->type == PERF_TYPE_HARDWARE && choice->config == PERF_COUNT_HW_CPU_CYCLES;
    if (!is_cycles || cause == EACCES)
        return false;
    /* Counters interrupt even the code that sets the other clocks. */
    const int clock = planner->plan->tracker.clockid;
    const bool blames_clock = cause == EINVAL && planner->plan->tracker.use_clockid &&
                              clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW;
    warnings_add(planner->warnings, "this machine cannot sample cycles%s; sampling cpu-clock%s",
                 blames_clock ? " with that clock" : "",
                 planner->options->period || choice->period ? ", so -c counts nanoseconds" : "");
    if (!choice->is_renamed)
        strcpy(choice->name, "cpu-clock");
    choice->type = PERF_TYPE_SOFTWARE;
    choice->config = PERF_COUNT_SW_CPU_CLOCK;
    modifiers->precision = 0;
    return true;
}

static void check_inheritance(const struct planner *planner, struct planned_event *leader)
{
    struct planned_event trial = *leader;
    trial.attr.inherit = true;
    leader->refuses_inheritance = planner->tid != EVERY_TASK && !is_event_accepted(planner, &trial);
    if (leader->refuses_inheritance && !planner->options->sampling.no_inherit)
        warnings_add(planner->warnings,
                     "before Linux 6.12, :S leaves out the threads and processes that start");
}

/* A member's samples are copies of the leader's. */
static void follow_leader(struct planned_event *event)
{
    const struct planned_event *leader = event;
    while (leader->is_member)
        leader--;
    event->attr.sample_type = leader->attr.sample_type | PERF_SAMPLE_PERIOD;
    event->attr.sample_regs_user = leader->attr.sample_regs_user;
    event->attr.sample_stack_user = leader->attr.sample_stack_user;
    event->attr.sample_max_stack = leader->attr.sample_max_stack;
    event->attr.exclude_callchain_user = leader->attr.exclude_callchain_user;
    event->attr.exclude_callchain_kernel = leader->attr.exclude_callchain_kernel;
}

static bool plan_event(const struct planner *planner, struct event_choice choice, struct error *error)
{
    array_push(&planner->plan->events, (struct planned_event){.filter = choice.filter,
                                                              .excludes_recorder = choice.excludes_recorder,
                                                              .group_size = choice.group_size,
                                                              .is_member = choice.is_member});
    struct planned_event *event = &planner->plan->events.items[planner->plan->events.count - 1];
    event->is_read = choice.is_member ? event[-1].is_read : choice.modifiers.reads_group;
    pmu_list_cpus(choice.pmu, &event->cpus);
    for (;;) {
        if (!describe_sampling(planner, &choice, &event->attr, error))
            return false;
        event_choice_format(&choice, event->name, sizeof event->name);
        if (fit_to_counter(planner, event))
            break;
        if (!fall_back(planner, &choice, errno))
            return event_fail(&event->attr, planner->tid, event->name, error);
    }
    if (event->is_member)
        event->refuses_inheritance = event[-1].refuses_inheritance;
    else if (event->is_read)
        check_inheritance(planner, event);
    if (event->is_read)
        follow_leader(event);
    return true;
}

/* It takes no samples: with --off-cpu, the recorder's looks at blocked threads pass for them. */
static bool plan_switch_records(const struct planner *planner, struct error *error)
{
    struct plan *plan = planner->plan;
    struct planned_event event = {
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .size = EVENT_ATTR_SIZE,
                 .config = PERF_COUNT_SW_DUMMY,
                 .sample_period = 1,
                 .sample_type = plan->tracker.sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
                 .read_format = plan->tracker.read_format,
                 .exclude_kernel = true,
                 .exclude_hv = true,
                 .sample_id_all = true,
                 .exclude_callchain_kernel = true,
                 .exclude_callchain_user = true,
                 .use_clockid = plan->tracker.use_clockid,
                 .context_switch = true,
                 .clockid = plan->tracker.clockid}};
    snprintf(event.name, sizeof event.name, "%s", planner->options->off_cpu ? LOOK_EVENT_NAME : "dummy:u");
    if (planner->options->off_cpu && planner->samples_registers) {
        event.attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        event.attr.sample_regs_user = registers_for_looks(plan->arch);
        event.attr.sample_stack_user = MIN(planner->options->snapshot_size, (uint32_t)MAX_LOOK_SIZE);
    }
    if (!is_event_accepted(planner, &event))
        return fail_errno(error, "cannot record switches, which needs Linux 4.3");
    plan->switch_event = plan->events.count;
    array_push(&plan->events, event);
    return true;
}

/* Where the kernel may not be sampled, context-switches:u would open and never fire. */
static bool plan_gears(const struct planner *planner, struct error *error)
{
    for (size_t gear = 0; gear < GEAR_COUNT; gear++) {
        const struct event_choice choice = {.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                            .period = gear_periods[gear]};
        struct planned_event event = {.gear = (uint8_t)(gear + 1)};
        snprintf(event.name, sizeof event.name, gear ? "context-switches/period=%u/" : "context-switches",
                 gear_periods[gear]);
        if (!describe_sampling(planner, &choice, &event.attr, error))
            return false;
        event.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
        if (!fit_to_counter(planner, &event)) {
            if (gear || (errno != EACCES && errno != EPERM))
                return event_fail(&event.attr, planner->tid, event.name, error);
            warnings_add(
                planner->warnings,
                "finding the stacks of waits by looking at blocked threads, which misses short waits: %s",
                paranoia_remedy(1).message);
            return true;
        }
        array_push(&planner->plan->events, event);
    }
    planner->plan->has_gears = true;
    return true;
}

static void plan_ksymbols(const struct planner *planner)
{
    struct perf_event_attr trial = planner->plan->tracker;
    trial.ksymbol = true; /* Linux 5.1 */
    if (plan_samples_kernel(planner->plan) && is_accepted(planner, &trial))
        planner->plan->tracker = trial;
}

static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool plan_init(struct plan *plan, const struct record_options *options, struct warnings *warnings,
               struct error *error)
{
    char *machine = machine_name();
    *plan = (struct plan){.arch = arch_from_name(machine)};
    free(machine);

    struct planner planner = {.plan = plan,
                              .options = options,
                              .warnings = warnings,
                              .tid = is_system_wide(options) ? EVERY_TASK : THIS_TASK};
    allow_many_files();
    const char *registers = options->sampling.registers;
    if (registers && !registers_parse(plan->arch, registers, &planner.registers, error))
        return false;
    if (!choose_cpus(plan, options, error) || !plan_tracker(&planner, error) ||
        !choose_call_graph(&planner, error))
        return false;
    array_for_each (choice, &options->events)
        if (!plan_event(&planner, *choice, error))
            return false;
    if ((options->off_cpu && !plan_gears(&planner, error)) ||
        (records_switches(options) && !plan_switch_records(&planner, error)))
        return false;
    plan_ksymbols(&planner);
    return true;
}

void plan_deinit(struct plan *plan)
{
    array_deinit(&plan->cpus);
    array_for_each (event, &plan->events)
        array_deinit(&event->cpus);
    array_deinit(&plan->events);
    array_for_each (descriptor, &plan->held)
        close(*descriptor);
    array_deinit(&plan->held);
}

void plan_describe(const struct plan *plan, struct buffer *text)
{
    array_for_each (event, &plan->events) {
        const struct perf_event_attr attr = planned_event_attr(event);
        buffer_printf(
            text,
            "%s: type %u, config %#" PRIx64 ", config1 %#" PRIx64 ", config2 %#" PRIx64 ", %s %" PRIu64
            ", sample_type %#" PRIx64 ", registers %#" PRIx64 ", %u bytes of stack\n",
            event->name, attr.type, (uint64_t)attr.config, (uint64_t)attr.config1, (uint64_t)attr.config2,
            attr.freq ? "frequency" : "period", (uint64_t)attr.sample_period, (uint64_t)attr.sample_type,
            (uint64_t)attr.sample_regs_user, attr.sample_stack_user);
    }
}

bool plan_samples_kernel(const struct plan *plan)
{
    array_for_each (event, &plan->events)
        if (!event->attr.exclude_kernel)
            return true;
    return false;
}

uint64_t plan_byte_rate(const struct plan *plan)
{
    uint64_t rate = 0;
    array_for_each (event, &plan->events)
        if (!event->gear && !event->attr.context_switch)
            rate += (event->attr.freq ? event->attr.sample_freq : ASSUMED_FREQUENCY) *
                    (USUAL_SAMPLE_SIZE + event->attr.sample_stack_user);
    return rate;
}
