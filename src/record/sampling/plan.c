#include "record/sampling/plan.h"

#include "perfdata/format.h"
#include "record/system/machine.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ARM64_VECTOR_GRANULES = 46,
    USUAL_SAMPLE_SIZE = 256, /* without a snapshot */
    ASSUMED_FREQUENCY = 4000,
};

#define BIT(number) (UINT64_C(1) << (number))

static const struct {
    uint64_t for_snapshots, for_chains;
} register_masks[] = {
    [ARCH_UNKNOWN] = {0},
    [ARCH_X86_64] = {0xff01ff, 0}, /* all but flags and segments */
    /* The link register of a 32-bit task is number 14; only newer kernels repeat it as number 30. */
    [ARCH_ARM64] = {(BIT(33) - 1) | BIT(ARM64_VECTOR_GRANULES), BIT(30) | BIT(14)},
    [ARCH_ARM] = {BIT(16) - 1, BIT(14)},
};

struct planner {
    struct plan *plan;
    const struct record_options *options;
    struct warnings *warnings;
    int tid; /* what trials are opened on */
    uint64_t frequency;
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

/* Each processor is tried, since those of one machine may have different counters. Leaves errno set. */
static bool is_accepted(const struct planner *planner, const struct perf_event_attr *attr)
{
    struct perf_event_attr trial = *attr;
    trial.disabled = true;
    array_for_each (cpu, &planner->plan->cpus) {
        if (!cpu->is_online || !cpu->is_sampled)
            continue;
        const int descriptor = event_open(&trial, planner->tid, cpu->number);
        if (descriptor < 0)
            return false;
        close(descriptor);
        if (attr->type == PERF_TYPE_SOFTWARE)
            break;
    }
    return true;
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

static bool plan_tracker(struct planner *planner, struct error *error)
{
    const struct record_options *options = planner->options;
    const bool tells_events_apart = options->events.count > 1 || is_attaching(options);
    struct perf_event_attr *tracker = &planner->plan->tracker;
    *tracker = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = EVENT_ATTR_SIZE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (tells_events_apart ? PERF_SAMPLE_IDENTIFIER : 0) |
                       (options->all_cpus || options->cpus.count ? PERF_SAMPLE_CPU : 0),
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
        .clockid = CLOCK_MONOTONIC, /* as jitdumps have it */
    };
    while (!is_accepted(planner, tracker))
        if ((errno != EINVAL && errno != E2BIG) || !drop_newest_feature(tracker))
            return event_fail(tracker, planner->tid, "any event", error);
    if (!tracker->use_clockid)
        warnings_add(planner->warnings,
                     "this kernel cannot stamp samples with CLOCK_MONOTONIC, so the times in "
                     "jitdump files will not match");
    return true;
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
    planner->plan->tracker.mmap_data = planner->takes_snapshots;
    if (planner->samples_registers || wanted == CALL_GRAPH_FRAME_POINTERS)
        return true;
    const char *cause = planner->plan->arch == ARCH_UNKNOWN ? "unspool does not unwind this architecture"
                                                            : "the kernel lacks HAVE_PERF_USER_STACK_DUMP";
    warnings_add(planner->warnings, "no stack snapshots: %s; recording frame-pointer chains", cause);
    return wanted == CALL_GRAPH_BEST || fail(error, "no stack snapshots: %s; use --call-graph fp", cause);
}

static uint64_t choose_frequency(const struct planner *planner)
{
    const uint64_t wanted = planner->options->frequency ? planner->options->frequency : DEFAULT_FREQUENCY;
    const uint64_t limit = (uint64_t)machine_setting("perf_event_max_sample_rate", 100000);
    if (wanted > limit && wanted != HIGHEST_FREQUENCY && !planner->options->period)
        warnings_add(planner->warnings,
                     "sampling at %u Hz, the most that kernel.perf_event_max_sample_rate allows",
                     (unsigned)limit);
    return MIN(wanted, limit);
}

static struct perf_event_attr describe_sampling(const struct planner *planner,
                                                const struct event_choice *choice)
{
    const struct plan *plan = planner->plan;
    const uint64_t period = planner->options->period;
    const bool is_restricted = choice->user || choice->kernel;
    struct perf_event_attr attr = {
        .type = choice->type,
        .size = EVENT_ATTR_SIZE,
        .config = choice->config,
        .sample_period = period ? period : planner->frequency,
        .sample_type = plan->tracker.sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
                       (period ? 0 : PERF_SAMPLE_PERIOD),
        .read_format = plan->tracker.read_format,
        .disabled = true,
        .exclude_user = is_restricted && !choice->user,
        .exclude_kernel = is_restricted && !choice->kernel,
        .exclude_hv = is_restricted,
        .freq = !period,
        .precise_ip = choice->precision & 3U,
        .sample_id_all = true,
        .use_clockid = plan->tracker.use_clockid,
        .clockid = plan->tracker.clockid,
    };
    attr.exclude_callchain_kernel = attr.exclude_kernel; /* newer kernels take it for sampling the kernel */
    if (planner->takes_snapshots) {
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = planner->options->snapshot_size;
        attr.sample_regs_user = register_masks[plan->arch].for_snapshots;
        attr.exclude_callchain_user = planner->options->call_graph != CALL_GRAPH_BOTH;
    } else if (planner->samples_registers) {
        attr.sample_regs_user = register_masks[plan->arch].for_chains;
    }
    attr.sample_type |= attr.sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
    return attr;
}

/* Tries the variations that change nothing for the user. On failure `attr` is as it was, and errno set. */
static bool fit_to_counter(const struct planner *planner, struct perf_event_attr *attr)
{
    struct perf_event_attr trial = *attr;
    if (is_accepted(planner, &trial))
        return true;
    /* Only hardware counters of machines with SVE give the vector length. */
    trial.sample_regs_user &= ~BIT(ARM64_VECTOR_GRANULES);
    bool fits = is_accepted(planner, &trial);
    if (!fits && errno == EOPNOTSUPP) { /* Apple's counters refuse to count in guests */
        trial.exclude_guest = true;
        fits = is_accepted(planner, &trial);
    }
    if (fits)
        *attr = trial;
    return fits;
}

static bool fall_back(const struct planner *planner, struct event_choice *choice, int cause)
{
    const bool is_forbidden = cause == EACCES || cause == EPERM;
    if (is_forbidden && !choice->user && !choice->kernel) {
        warnings_add(planner->warnings, "sampling user space only: %s", paranoia_remedy(1).message);
        choice->user = true;
        return true;
    }
    if (choice->takes_less_precision && choice->precision) {
        choice->precision--;
        return true;
    }
    const bool is_cycles = choice->type == PERF_TYPE_HARDWARE && choice->config == PERF_COUNT_HW_CPU_CYCLES;
    if (!is_cycles || cause == EACCES)
        return false;
    warnings_add(planner->warnings, "this machine cannot sample cycles; sampling cpu-clock%s",
                 planner->options->period ? ", so -c counts nanoseconds" : "");
    *choice = (struct event_choice){.name = "cpu-clock",
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .user = choice->user,
                                    .kernel = choice->kernel};
    return true;
}

static bool plan_event(const struct planner *planner, struct event_choice choice, struct error *error)
{
    struct planned_event event = {0};
    for (;;) {
        event.attr = describe_sampling(planner, &choice);
        snprintf(event.name, sizeof event.name, "%s%s%s%s%.*s", choice.name,
                 choice.user || choice.kernel || choice.precision ? ":" : "", choice.user ? "u" : "",
                 choice.kernel ? "k" : "", choice.precision, "ppp");
        if (fit_to_counter(planner, &event.attr))
            break;
        if (!fall_back(planner, &choice, errno))
            return event_fail(&event.attr, planner->tid, event.name, error);
    }
    array_push(&planner->plan->events, event);
    return true;
}

static void plan_ksymbols(const struct planner *planner)
{
    struct perf_event_attr trial = planner->plan->tracker;
    trial.ksymbol = true; /* Linux 5.1 */
    if (plan_samples_kernel(planner->plan) && is_accepted(planner, &trial))
        planner->plan->tracker = trial;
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
    planner.frequency = choose_frequency(&planner);
    if (!choose_cpus(plan, options, error) || !plan_tracker(&planner, error) ||
        !choose_call_graph(&planner, error))
        return false;
    array_for_each (choice, &options->events)
        if (!plan_event(&planner, *choice, error))
            return false;
    plan_ksymbols(&planner);
    return true;
}

void plan_deinit(struct plan *plan)
{
    array_deinit(&plan->cpus);
    array_deinit(&plan->events);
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
        rate += (event->attr.freq ? event->attr.sample_freq : ASSUMED_FREQUENCY) *
                (USUAL_SAMPLE_SIZE + event->attr.sample_stack_user);
    return rate;
}
