/* V8, as in Node.js. */
#include "unwind/runtime.h"
#include "unwind/sites/generated_code.h"
#include "unwind/walk/trial.h"

enum {
    PROLOGUE_SIZE = 24,
    MAX_FRAME_SIZE = 2048,
    MAX_ARGUMENTS = 256,
    RCX = 2, /* DWARF's numbers */
    R8 = 8,
};

extern const struct runtime v8_runtime;

static void describe_generated(struct generated_site *generated)
{
    generated->prologue_size = PROLOGUE_SIZE;
    generated->misaligns_frames = true;
    generated->is_watched =
        generated->site->architecture->id == ARCH_X86_64 &&
        (!generated->site->is_calling || generated->address - generated->function.address <= PROLOGUE_SIZE);
}

static bool may_hold_return_address(const struct snapshot_walk *walk, uint64_t start, uint64_t end)
{
    const size_t word_size = walk->stack->architecture->word_size;
    for (uint64_t address = start, word; address < end; address += word_size) {
        if (!frame_stack_read(walk->stack, address, word_size, &word))
            return true;
        const struct site *site = site_returned_to(walk->scope, &word);
        if (site && site->role != ROLE_NONE)
            return true;
    }
    return false;
}

/* JavaScript has a mark for its tier, as in "JS:*main". Builtins and WebAssembly have none. */
static bool is_javascript(const char *name)
{
    const char *tag_end = strchr(name, ':');
    return tag_end && tag_end[1] && strchr("~^+*", tag_end[1]);
}

static bool may_count_arguments(struct frame_stack *stack, size_t depth, unsigned number)
{
    uint64_t count;
    return !frame_stack_register(stack, depth, number, &count) || count < MAX_ARGUMENTS;
}

/* After an epilogue's `pop %rbp`, the return address is on top and the record is the caller's. Frames are not
 * aligned, so an unused slot of a linked one can look just the same. Since V8 8.9, JavaScript returns with
 * the number of its arguments in a register: rcx in TurboFan's code, r8 in Maglev's. That rules out most.
 * Baseline code looks the same until Builtins_BaselineOutOfLinePrologue has built its frame. */
static void check_step(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    const struct generated_function *function = watched_function(site, &v8_runtime);
    struct frame_stack *stack = walk->stack;
    if (!function || !step->site || step->rule->source != SOURCE_FRAME_RECORD)
        return;
    const uint64_t sp = stack->frames.items[depth].sp;
    step->may_skip_callers = may_hold_return_address(walk, sp, sp + 1) &&
                             (site->is_calling || !is_javascript(function->name) ||
                              may_count_arguments(stack, depth, strstr(function->name, ":+") ? R8 : RCX));
}

/* The record is taken to be the frame's own only if nothing below it could be a return address, so no caller
 * is skipped. */
static struct step follow_nearest_record(const struct snapshot_walk *walk, size_t depth)
{
    const struct architecture *architecture = walk->stack->architecture;
    const uint64_t sp = walk->stack->frames.items[depth].sp;
    uint64_t pointer;
    /* An interrupted epilogue can have its return address in a register. */
    if (has_link_register(architecture) || walk->stack->frames.items[depth].is_interrupted ||
        !frame_stack_register(walk->stack, depth, architecture->record.pointer, &pointer) ||
        pointer - sp > MAX_FRAME_SIZE || may_hold_return_address(walk, sp, pointer))
        return stop(END_NO_RULE);
    struct rule rule;
    rule_init_from_record(&rule, architecture, &architecture->record);
    const struct step step = try_new_rule(walk, depth, &rule, CONFIDENCE_LIKELY);
    return step.site && run_trial(walk, depth, step) > TRIAL_REFUTED ? step : stop(END_NO_RULE);
}

static bool lacks_table(const struct site *site)
{
    const enum frame_source source = site->rule_count ? site->rules[0]->source : SOURCE_ANALYSIS;
    return (source == SOURCE_ANALYSIS || source == SOURCE_FRAME_RECORD) &&
           site->module->kind == MODULE_FILE && module_code(site->module);
}

/* V8's Builtins_* have no tables, and their frames can be built by a callee or in another function. Nothing
 * tells them from other code in a stripped file, so this last resort serves all such code. */
static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    if (step->looks_like_root || !lacks_table(site))
        return false;
    const struct step by_record = follow_nearest_record(walk, depth);
    if (by_record.site)
        *step = by_record;
    return by_record.site != NULL;
}

const struct runtime v8_runtime = {
    .name = "v8", .describe_generated = describe_generated, .check_step = check_step, .recover = recover};
