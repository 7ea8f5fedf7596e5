#include "record/sampling/plan.h"

#include "record/sampling/planning/planner.h"
#include "record/sampling/registers.h"
#include "record/system/machine.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    USUAL_SAMPLE_SIZE = 256, /* without a snapshot */
    ASSUMED_FREQUENCY = 4000,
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

static bool choose_call_graph(struct planner *planner, struct error *error)
{
    struct perf_event_attr trial = planner->plan->tracker;
    trial.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    trial.sample_regs_user = 1;
    trial.sample_stack_user = 8;
    planner->samples_registers = planner->plan->arch != ARCH_UNKNOWN && planner_try_attr(planner, &trial);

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
