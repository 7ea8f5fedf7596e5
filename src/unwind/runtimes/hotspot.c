/* Methods that HotSpot compiled, when a perf map is all that describes them. Following the frame pointer
 * skips callers in two cases, which a snapshot shows but cannot mend: old frames leave the same traces.
 *
 * - Without -XX:+PreserveFramePointer, compiled methods save that register but link no record. Where none has
 *   used it, it still leads to the interpreted frame above them all.
 * - On x86-64, C2 builds a small frame before it links the record:
 *       0: sub $N, %rsp;  7: mov %rbp, N-8(%rsp);  12: mov %rsp, %rbp;  15: add $N-8, %rbp
 *   Its other prologue has pushed the frame pointer at 8. Both begin at a multiple of 16, after any check
 *   of the receiver's class. */
#include "unwind/sites/generated_code.h"
#include "unwind/walk/step.h"

enum {
    WORD_SIZE = 8,
    FRAME_ALIGNMENT = 16,
    ENTRY_ALIGNMENT = 16,
    LAST_ENTRY = 80,
    AFTER_SUB = 7,
    AFTER_PUSH = 8,
    AFTER_SAVE = 12,
    BEFORE_ADD = 15,
    LAST_SP_SLOT = 2, /* words below an interpreted frame's record; it holds zero except during a call */
};

extern const struct runtime hotspot_runtime;

static void describe_generated(struct generated_site *generated)
{
    generated->lacks_record = generated->address - generated->function.address == AFTER_SAVE;
    generated->may_omit_record = true;
    generated->is_watched = generated->site->architecture->word_size == WORD_SIZE;
}

/* What lies between a frame's sp and the record that its frame pointer leads to. */
struct traces {
    bool has_return_address;
    bool has_saved_pointer;     /* a return address above a copy of the frame pointer */
    bool has_entry_to_compiled; /* and it leads to the interpreter, or to the JVM's call stub */
};

static bool calls_compiled_code(struct frame_stack *stack, const struct site *site, uint64_t pointer)
{
    struct generated_function function;
    uint64_t last_sp;
    if (!generated_function_at(site, &function))
        return false;
    if (strcmp(function.name, "Interpreter") == 0)
        return frame_stack_read(stack, pointer - LAST_SP_SLOT * WORD_SIZE, WORD_SIZE, &last_sp) && last_sp;
    return strstr(function.name, "StubRoutines") || strcmp(function.name, "call_stub") == 0;
}

static struct traces find_traces(const struct snapshot_walk *walk, uint64_t sp, uint64_t pointer,
                                 bool wants_all)
{
    struct traces traces = {0};
    uint64_t word, saved = 0;
    for (uint64_t slot = sp | WORD_SIZE;
         slot < pointer && frame_stack_read(walk->stack, slot, WORD_SIZE, &word); slot += FRAME_ALIGNMENT) {
        const bool is_saved = slot > sp &&
                              frame_stack_read(walk->stack, slot - WORD_SIZE, WORD_SIZE, &saved) &&
                              saved == pointer;
        const struct site *site = is_saved || wants_all ? site_returned_to(walk->scope, &word) : NULL;
        if (!site || site->module->kind != MODULE_GENERATED)
            continue;
        traces.has_return_address = true;
        traces.has_saved_pointer |= is_saved;
        traces.has_entry_to_compiled |= is_saved && calls_compiled_code(walk->stack, site, pointer);
    }
    return traces;
}

static void check_step(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    const struct generated_function *function = watched_function(site, &hotspot_runtime);
    uint64_t pointer;
    if (!function ||
        !frame_stack_register(walk->stack, depth, site->architecture->generated_record.pointer, &pointer))
        return;
    const uint64_t sp = walk->stack->frames.items[depth].sp, offset = site->offset - function->offset;
    const bool is_interrupted_x86 = site->architecture->id == ARCH_X86_64 && !site->is_calling;
    const uint64_t stage =
        is_interrupted_x86 && offset < LAST_ENTRY + ENTRY_ALIGNMENT ? offset % ENTRY_ALIGNMENT : 0;
    const bool is_aligned = sp % FRAME_ALIGNMENT == 0;
    if (stage == BEFORE_ADD && pointer == sp) {
        *step = stop(END_NO_RULE);
        return;
    }
    /* The rules for a prologue would take what an old frame left in the new one. The record's comes last. */
    if (offset == AFTER_SUB && stage && is_aligned)
        *step = try_rule(walk, depth, site->rules[site->rule_count - 1], CONFIDENCE_LIKELY);
    if (!step->site || step->rule->source != SOURCE_FRAME_RECORD)
        return;
    const bool lacks_copy = stage == AFTER_SUB || (is_interrupted_x86 && !is_aligned);
    const struct traces traces = find_traces(walk, sp, pointer, lacks_copy);
    step->may_skip_callers = traces.has_entry_to_compiled || (lacks_copy && traces.has_return_address) ||
                             ((stage == AFTER_PUSH || stage == AFTER_SAVE) && traces.has_saved_pointer);
}

const struct runtime hotspot_runtime = {
    .name = "hotspot", .describe_generated = describe_generated, .check_step = check_step};
