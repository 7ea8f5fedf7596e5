/* Go: its roots, its changes of stack, the calls that its signal handler injects, and its frame records, of
 * which no table speaks. */
#include "unwind/analysis/lookback.h"
#include "unwind/runtime.h"
#include "unwind/runtimes/go_assembly.h"
#include "unwind/runtimes/go_calls.h"
#include "unwind/runtimes/go_recovery.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/tables/pclntab.h"
#include "unwind/walk/step.h"

enum {
    MAX_LINK_DISTANCE = 2, /* in instructions: from the change of sp, in a prologue */
    MAX_UNLINK_DISTANCE = 4,
};

extern const struct runtime go_runtime;

/* The note of each site in Go code. */
struct go_site {
    const struct pclntab *table;
    struct go_function function;
    const uint8_t *first_byte; /* of the function: the key for notes about calls of it */
    int32_t frame_size;
    struct go_frame frame; /* reached only in assembly */
};

static bool is_named(const struct pclntab *table, const struct go_function *function, const char *name)
{
    return strcmp(pclntab_name(table, function), name) == 0;
}

/* An id tells that a function is special, but only its name tells how: ids change with each release. */
static bool is_special(const struct go_site *go, const char *name)
{
    return (go->function.id || go->table->version == GO_1_2) && is_named(go->table, &go->function, name);
}

/* runtime.sigtramp and runtime.mstart are flagged too, though they have callers. The first has no id; nor has
 * runtime.rt0_go in Go 1.17. */
static bool is_root(const struct go_site *go)
{
    if (go->function.flags & GO_TOP_FRAME)
        return go->function.id ? !is_special(go, "runtime.mstart")
                               : is_named(go->table, &go->function, "runtime.rt0_go");
    return go->table->version < GO_1_18 &&
           (is_special(go, "runtime.goexit") || is_special(go, "runtime.rt0_go"));
}

/* The signal handler makes it seem that the interrupted instruction has called one of these. */
static bool is_injected(const struct go_site *go)
{
    return is_special(go, "runtime.asyncPreempt") || is_special(go, "runtime.sigpanic") ||
           (go->frame.is_reached && is_named(go->table, &go->function, "runtime.sigpanic0"));
}

static bool is_clone(const struct go_site *go)
{
    return pclntab_is_assembly(go->table, &go->function) &&
           is_named(go->table, &go->function, "runtime.clone");
}

static void classify(const struct site_context *context)
{
    const struct site_code *located = context->located;
    struct site *site = context->site;
    struct go_site go = {.table = module_pclntab(site->module)};
    if (!go.table || !located->code.bytes.size || !pclntab_find(go.table, located->blamed, &go.function) ||
        !pclntab_frame_size(go.table, &go.function, located->blamed, &go.frame_size))
        return;
    /* On 32-bit ARM the new thread pops what its parent has left for it, which the table takes for an
     * underflow. */
    if (go.frame_size < 0 && site->is_calling && is_clone(&go))
        go.frame_size = 0;
    if (go.frame_size < 0 || go.frame_size > MAX_GO_FRAME_SIZE)
        return;
    go.first_byte = code_from(&located->code, go.function.start).data;
    *(struct go_site *)site_add_note(context->arena, site, &go_runtime, sizeof go) = go;
    /* A goroutine returns to just past the leading nop of runtime.goexit. */
    if (site->role == ROLE_NONE && located->at.address == go.function.start + go.table->quantum &&
        is_root(&go))
        site->role = ROLE_SENTINEL;
}

static bool decode_previous(const struct site_code *located, unsigned count, struct instruction *instruction)
{
    struct position at = located->at;
    while (count && step_back(&located->code, &at, instruction))
        count--;
    return !count;
}

static bool keeps_frame_pointers(const struct architecture *architecture)
{
    return architecture->id == ARCH_X86_64 || architecture->id == ARCH_ARM64;
}

/* Whether an interrupted function with a frame has yet to link its record, or has unlinked it. The compiler
 * does both right next to the change of sp. */
static bool is_unlinked(const struct go_site *go, const struct site_code *located)
{
    const struct architecture *architecture = located->code.architecture;
    struct instruction instruction;
    struct position at = located->at;
    for (int count = 0; count < MAX_UNLINK_DISTANCE && code_decode(&located->code, at, &instruction) &&
                        instruction.flow == FLOW_NEXT;
         count++) {
        const struct effect *effect = &instruction.effects[0];
        /* On arm64 the record lies below sp; on x86-64, at the top of the frame. */
        const int32_t record = has_link_register(architecture) ? -architecture->word_size
                                                               : go->frame_size - architecture->word_size;
        if (register_in(written_registers(&instruction), architecture->record.pointer))
            return count < MAX_LINK_DISTANCE && instruction.effect_count == 1 &&
                   effect->operation == OP_ADD_CONSTANT && effect->base == architecture->sp &&
                   effect->constant == record;
        at.address += instruction.size;
        int32_t size;
        if (pclntab_frame_size(go->table, &go->function, at.address, &size) && !size)
            return true;
    }
    return false;
}

static void describe_compiled_frame(const struct rule_search *search, const struct go_site *go,
                                    struct rule *rule)
{
    const struct architecture *architecture = search->site->architecture;
    const struct site_code *located = search->located;
    rule_init_from_frame_size(rule, architecture, go->frame_size);
    struct instruction before;
    int32_t size_before;
    if (!has_link_register(architecture)) {
        if (!keeps_frame_pointers(architecture))
            return;
        const bool is_linked = go->frame_size && (search->site->is_calling || !is_unlinked(go, located));
        rule->registers[architecture->record.pointer] =
            is_linked ? location_memory(REGISTER_CFA, -architecture->record.cfa)
                      : (struct location){.kind = LOCATION_SAME};
    } else if (search->site->is_calling) {
        /* Before it has a frame, a function passes lr to runtime.morestack. */
        if (!go->frame_size && decode_previous(located, 2, &before) && before.effect_count == 1 &&
            before.effects[0].operation == OP_ADD_CONSTANT && before.effects[0].base == architecture->lr)
            rule->return_address = location_value(before.effects[0].value, 0);
    } else if (go->frame_size && decode_previous(located, 1, &before) && before.flow == FLOW_NEXT &&
               sp_change(&located->code, &before) > 0 &&
               pclntab_frame_size(go->table, &go->function, located->at.address - before.size,
                                  &size_before) &&
               size_before == go->frame_size) {
        /* Until Go 1.25, arm64 released a large frame by two additions that the table takes for one. */
        rule->cfa.offset -= sp_change(&located->code, &before);
        rule->return_address = location_value(architecture->lr, 0);
    }
}

/* False if the way back is not in the sample. */
static bool describe_assembly_frame(const struct architecture *architecture, const struct go_frame *frame,
                                    struct rule *rule)
{
    if (frame->is_switched && frame->keeper == NO_REGISTER)
        return false;
    const unsigned base = frame->is_switched ? frame->keeper : architecture->sp;
    const int32_t size = frame->is_switched ? -frame->kept_sp : -frame->sp;
    rule_init_from_frame_size(rule, architecture, size);
    rule->cfa.base = (uint16_t)base;
    if (frame->pointer == GO_POINTER_CALLERS)
        rule->registers[architecture->record.pointer] = (struct location){.kind = LOCATION_SAME};
    else if (frame->saved_pointer && size + frame->saved_pointer >= 0)
        rule->registers[architecture->record.pointer] = location_memory(base, size + frame->saved_pointer);
    if (!has_link_register(architecture))
        return true;
    const bool is_saved = frame->saved_lr && size + frame->saved_lr >= 0;
    rule->return_address =
        is_saved ? location_memory(base, size + frame->saved_lr) : location_value(architecture->lr, 0);
    return is_saved || (frame->has_lr && !frame->is_switched);
}

/* With a link register, the handler has also pushed its value. */
static void resume_interrupted(const struct architecture *architecture, struct rule *rule)
{
    rule->source = SOURCE_SIGNAL;
    rule->runtime = runtime_via(&go_runtime);
    if (has_link_register(architecture)) {
        rule->registers[architecture->lr] = location_memory(rule->cfa.base, rule->cfa.offset);
        rule->cfa.offset += architecture->id == ARCH_ARM64 ? 16 : architecture->word_size;
    }
}

/* On RISC-V, a prologue that needs more stack keeps its return address in ra, and links by t0. */
static bool is_called_through_millicode_link(const struct go_site *go,
                                             const struct architecture *architecture)
{
    return architecture->millicode_links && go->frame.is_reached &&
           (is_named(go->table, &go->function, "runtime.morestack") ||
            is_named(go->table, &go->function, "runtime.morestack_noctxt"));
}

static bool find_rules(const struct rule_search *search)
{
    const struct site *site = search->site;
    struct go_site *go = site_find_note(site, &go_runtime);
    if (!go)
        return false;
    if (pclntab_is_assembly(go->table, &go->function))
        go->frame = go_assembly_frame(&search->located->code, &go->function, search->located->at.address,
                                      site->is_calling);
    /* The system call gives the new thread another sp, and leaves it its parent's frame pointer. */
    if (go->frame.is_reached && is_clone(go))
        go->frame = (struct go_frame){
            .is_reached = true, .is_switched = true, .pointer = GO_POINTER_OTHER, .keeper = NO_REGISTER};
    struct rule rule;
    if (is_root(go) || (site->is_calling && is_clone(go))) { /* only the new thread makes calls */
        rule_init(&rule, site->architecture, SOURCE_PCLNTAB);
        rule.return_address = (struct location){.kind = LOCATION_UNDEFINED};
    } else if (go->frame.is_reached) {
        if (!describe_assembly_frame(site->architecture, &go->frame, &rule))
            return true;
    } else if (go->function.flags & GO_WRITES_SP) {
        return true;
    } else {
        describe_compiled_frame(search, go, &rule);
    }
    if (is_called_through_millicode_link(go, site->architecture))
        rule.return_address = location_value((unsigned)__builtin_ctz(site->architecture->millicode_links), 0);
    if (is_injected(go))
        resume_interrupted(site->architecture, &rule);
    rule_finish(&rule, site->architecture);
    candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
    return true;
}

static bool switches_stack(const struct snapshot_walk *walk, size_t depth, struct site *site)
{
    (void)walk;
    (void)depth;
    const struct go_site *go = site_find_note(site, &go_runtime);
    return go && (go->frame.is_switched || (go->function.flags & GO_WRITES_SP && !site->rule_count));
}

/* Where its rule fails, the stack holds no caller: any other rule would find a stale one. */
static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    (void)depth;
    if (!site_find_note(site, &go_runtime))
        return false;
    const struct site *caller = step->rule ? site_returned_to(walk->scope, &step->pointer) : NULL;
    if (caller && caller->role == ROLE_SENTINEL)
        *step = stop(END_ROOT);
    return true;
}

/* The caller of one of Duff's devices builds a frame record for it. */
static bool is_duff_device(const struct pclntab *table, uint64_t address)
{
    struct go_function function;
    return pclntab_find(table, address, &function) && pclntab_is_assembly(table, &function) &&
           (is_named(table, &function, "runtime.duffzero") || is_named(table, &function, "runtime.duffcopy"));
}

static bool is_beside_duff_call(const struct go_site *go, const struct site_code *located)
{
    struct instruction call;
    return (code_decode(&located->code, located->at, &call) && call.flow == FLOW_CALL &&
            is_duff_device(go->table, call.target)) ||
           (find_call_before(&located->code, located->at, &call) && call.flow == FLOW_CALL &&
            is_duff_device(go->table, call.target));
}

/* These leave the frame pointer on a stack that may be running elsewhere by now. */
static bool never_switches_back(const struct go_site *go)
{
    return is_special(go, "runtime.mcall") || is_special(go, "runtime.morestack");
}

static enum record_state find_record_state(const struct go_site *go, const struct site *site,
                                           const struct site_code *located)
{
    const struct go_frame *frame = &go->frame;
    if ((frame->is_switched && (frame->pointer == GO_POINTER_OTHER || never_switches_back(go))) ||
        go_has_stale_pointer(&located->code, go->table, &go->function, located->at.address))
        return RECORD_SWITCHED;
    if (frame->is_reached
            ? frame->pointer == GO_POINTER_LINKED || is_duff_device(go->table, go->function.start)
            : go->frame_size && site->is_calling)
        return RECORD_LINKED;
    if (!frame->is_reached && go->frame_size && is_beside_duff_call(go, located))
        return RECORD_DOUBLED;
    if (!frame->is_reached && go->frame_size && !is_unlinked(go, located))
        return RECORD_LINKED;
    if (site->is_calling || !has_link_register(site->architecture))
        return RECORD_CALLER_LOST;
    if (frame->is_reached)
        return frame->has_lr ? RECORD_CALLER_IN_LR : RECORD_CALLER_LOST;
    return go->frame_size ? RECORD_CALLER_MAYBE_IN_LR : RECORD_CALLER_IN_LR;
}

static void examine_record(const struct site_context *context)
{
    struct site *site = context->site;
    const struct go_site *go = site_find_note(site, &go_runtime);
    if (!go || site->record_state == RECORD_ROOT || !keeps_frame_pointers(site->architecture))
        return;
    /* A chain ends where the runtime takes over a thread: the code before that links no record. */
    site->record_state = is_special(go, "runtime.mstart")
                             ? RECORD_ROOT
                             : (uint8_t)find_record_state(go, site, context->located);
    site->clobbers_frame_pointer = go->frame.is_reached && go->frame.pointer == GO_POINTER_OTHER;
    site->is_on_other_stack = go->frame.is_switched;
    site->interrupts_caller = site->record_state == RECORD_LINKED && is_injected(go);
}

/* The chain's next entry follows the call of the function that it has skipped. */
static int64_t find_skipped_call(struct arena *arena, const struct site *below, struct site *next)
{
    const struct go_site *go = site_find_note(below, &go_runtime);
    if (!go || below->module != next->module || !next->callee || !keeps_frame_pointers(below->architecture))
        return 0;
    int64_t *distance = site_find_note(next, go->first_byte);
    struct site_code located;
    if (!distance) {
        distance = site_add_note(arena, next, go->first_byte, sizeof *distance);
        const uint64_t found =
            site_locate(next, &located)
                ? go_find_only_call(&located.code, go->table,
                                    located.at.address + (next->callee - next->offset), go->function.start)
                : 0;
        *distance = found ? (int64_t)(found - located.at.address) : 0;
    }
    return *distance;
}

const struct runtime go_runtime = {
    .name = "go",
    .classify = classify,
    .find_rules = find_rules,
    .examine_record = examine_record,
    .find_skipped_call = find_skipped_call,
    .switches_stack = switches_stack,
    .recover = recover,
};
