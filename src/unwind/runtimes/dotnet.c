/* .NET's on-stack replacement on x86-64. The optimised method, "[OptimizedTier1OSR]", takes over the frame of
 * the unoptimised one and extends it. Its record has a copy of that frame's saved frame pointer, under the
 * return address of the patchpoint's call. Following it would show the method twice, and skip its caller. */
#include "unwind/sites/generated_code.h"
#include "unwind/walk/step.h"

enum {
    MAX_FRAME_SIZE = 1 << 16,
};

extern const struct runtime dotnet_runtime;

static void describe_generated(struct generated_site *generated)
{
    generated->has_false_record = generated->is_watched = generated->site->architecture->id == ARCH_X86_64;
}

/* The original record is the next one up with the same saved frame pointer. */
static struct step follow_original_record(const struct snapshot_walk *walk, size_t depth)
{
    struct frame_stack *stack = walk->stack;
    const struct architecture *architecture = stack->architecture;
    const int size = 2 * architecture->word_size; /* of a record */
    uint64_t pointer, copy, saved;
    stack->wanted_size = 0;
    if (!frame_stack_register(stack, depth, architecture->generated_record.pointer, &pointer) ||
        !frame_stack_read(stack, pointer, architecture->word_size, &copy))
        return explain_failed_read(stack);
    for (int distance = size; distance < MAX_FRAME_SIZE; distance += size) {
        if (!frame_stack_read(stack, pointer + (uint64_t)distance, architecture->word_size, &saved))
            return explain_failed_read(stack);
        if (saved != copy)
            continue;
        struct rule rule;
        rule_init_from_record(&rule, architecture, &architecture->generated_record);
        rule.cfa.offset += distance;
        rule.runtime = runtime_via(&dotnet_runtime);
        const struct step step = try_new_rule(walk, depth, &rule, CONFIDENCE_LIKELY);
        if (step.site)
            return step;
    }
    return stop(END_NO_RULE);
}

static void check_step(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    if (watched_function(site, &dotnet_runtime))
        *step = follow_original_record(walk, depth);
}

const struct runtime dotnet_runtime = {.name = "dotnet",
                                       .describe_generated = describe_generated,
                                       .describes_known_code = true,
                                       .check_step = check_step};
