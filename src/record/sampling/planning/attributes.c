/* An event and the options, in the kernel's terms. */
#include "record/sampling/planning/planner.h"

#include "record/sampling/registers.h"
#include "record/system/machine.h"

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

bool planner_describe(const struct planner *planner, const struct event_choice *choice,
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
