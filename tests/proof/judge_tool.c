/* Unwinds at every step of a trace, and compares the result with the shadow stack.
 *
 *     judge_tool TRACE snapshot|chain STAND-IN LIBRARIES [LEAP]
 *
 * The unwinder is given STAND-IN, which has the same code, in place of the traced file "program", and the
 * files in the folder LIBRARIES in place of the others. A program with several stacks keeps them more than
 * LEAP bytes apart, and has no frame that large. For the output, see judge.h. */
#include "base/file.h"
#include "support/judge.h"

#include <inttypes.h>
#include <stdio.h>

static void substitute_files(struct trace *trace, const char *stand_in, const char *libraries)
{
    array_for_each (module, &trace->modules) {
        if (module->path[0] == '[')
            continue;
        const char *name = path_name(module->path);
        char *given =
            strcmp(name, "program") == 0 ? copy_string(stand_in) : format_string("%s/%s", libraries, name);
        snprintf(module->path, sizeof module->path, "%s", given);
        free(given);
    }
}

/* Leaves the trace at the first step at an entry point, where the stack is known to be empty. */
static struct cursor seek_entry(const struct judge *judge, struct trace *trace)
{
    struct cursor position = trace_rewind(trace);
    while (trace_replay(trace, &position)) {
        const uint64_t pc = trace->step.registers[trace->machine->pc];
        const struct traced_file *module = judge_module_at(judge, pc);
        if (module && module->entry == pc)
            break;
    }
    return position;
}

/* The first pass, which finds what a step cannot know yet. */
static bool survey(struct judge *judge, struct trace *trace, struct shadow_stack *shadow, struct error *error)
{
    const struct moment now = moment_of(trace);
    struct cursor position = seek_entry(judge, trace);
    if (position.failed)
        return fail(error, "the trace passes no entry point");
    do {
        const uint64_t pc = trace->step.registers[trace->machine->pc];
        if (!judge_module_at(judge, pc)) {
            if (trace->machine->arch != ARCH_ARM && trace->machine->arch != ARCH_RISCV64)
                return fail(error, "the code at %#" PRIx64 " is in no file", pc);
            judge_map_signal_page(judge, pc);
        }
        shadow_stack_advance(shadow, &now);
        if (shadow->is_inconsistent)
            return fail(error, "the shadow stack lost track of a signal at %#" PRIx64, pc);
    } while (trace_replay(trace, &position));
    if (shadow->frames.count >= START_UP_DEPTH) /* the program is now in exit() */
        judge_set_start_up_address(judge, shadow->frames.items[START_UP_DEPTH - 1].address);
    return true;
}

static void judge_steps(struct judge *judge, struct trace *trace, const struct shadow_stack *surveyed)
{
    const struct moment now = moment_of(trace);
    suspended_stacks suspended = {0};
    struct shadow_stack shadow = {.leap = surveyed->leap, .suspended = &suspended, .skips_watching = true};
    place_array callers = {0};
    struct cursor position = seek_entry(judge, trace);
    do {
        const struct escape *current = NULL;
        array_for_each (escape, &surveyed->escapes)
            if (escape->first <= shadow.step_count && shadow.step_count < escape->end)
                current = escape;
        shadow_stack_advance(&shadow, &now);
        shadow_stack_callers(&shadow, &callers);
        judge_step(judge, &callers, current);
    } while (trace_replay(trace, &position));
    array_deinit(&callers);
    shadow_stack_deinit(&shadow);
    suspended_stacks_deinit(&suspended);
}

int main(int argc, char **argv)
{
    struct trace *trace = argc == 5 || argc == 6 ? trace_load(argv[1]) : NULL;
    if (!trace) {
        fputs("usage: judge_tool TRACE snapshot|chain STAND-IN LIBRARIES [LEAP]\n", stderr);
        return 2;
    }
    substitute_files(trace, argv[3], argv[4]);
    struct error error;
    struct judge *judge = judge_create(trace, strcmp(argv[2], "chain") == 0, &error);

    suspended_stacks suspended = {0};
    struct shadow_stack surveyed = {.leap = argc == 6 ? strtoull(argv[5], NULL, 0) : 0,
                                    .suspended = &suspended};
    const bool is_sound = judge && survey(judge, trace, &surveyed, &error);
    if (is_sound) {
        judge_steps(judge, trace, &surveyed);
        judge_print(judge, surveyed.escapes.count);
    } else {
        fprintf(stderr, "%s: %s\n", argv[1], error.message);
    }
    shadow_stack_deinit(&surveyed);
    suspended_stacks_deinit(&suspended);
    if (judge)
        judge_destroy(judge);
    return !is_sound;
}
