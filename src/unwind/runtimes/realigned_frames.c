/* The frames that gcc realigns on x86, as it does that of main() on i386:
 *
 *     lea 4(%esp), %ecx       the CFA
 *     and $-16, %esp
 *     push -4(%ecx)           a copy of the return address, so that the record is a whole one
 *     push %ebp
 *     mov %esp, %ebp
 *     push %ecx               among the registers that it saves
 */
#include "unwind/analysis/replay.h"
#include "unwind/analysis/straight_run.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/walk/trial.h"

enum {
    MAX_FUNCTION_SIZE = 32 << 10,
    MAX_PROLOGUE_INSTRUCTIONS = 24,
    MAX_PROLOGUE_SIZE = 48,
};

extern const struct runtime realigned_frames_runtime;

struct prologue {
    unsigned keeper;   /* the register that holds the CFA at first */
    uint64_t linked;   /* the address from which the frame pointer is set */
    uint64_t saved;    /* and that from which the CFA is in the frame */
    int32_t saved_cfa; /* its place there, from the frame pointer. Zero if it is no such prologue. */
};

static struct prologue read_prologue(const struct code *code, struct position start)
{
    const struct architecture *architecture = code->architecture;
    struct prologue prologue = {0};
    struct straight_run run;
    const struct effect *effects = run.instruction.effects;
    straight_run_start(&run, code, start);
    if (!straight_run_next(&run) || run.instruction.effect_count != 1 ||
        effects[0].operation != OP_ADD_CONSTANT || effects[0].base != architecture->sp ||
        effects[0].constant != architecture->word_size)
        return prologue;
    prologue.keeper = effects[0].value;
    if (!straight_run_next(&run) || run.instruction.clobbered != REGISTER_BIT(architecture->sp))
        return prologue;
    straight_run_start(&run, code, (struct position){run.at.address + run.instruction.size, start.isa});
    while (!prologue.saved_cfa && run.count < MAX_PROLOGUE_INSTRUCTIONS && straight_run_next(&run) &&
           run.instruction.flow == FLOW_NEXT) {
        const struct value pointer = run.machine.registers[architecture->record.pointer];
        if (!value_is_based_on(pointer, architecture->sp))
            continue;
        prologue.linked = prologue.linked ? prologue.linked : run.at.address;
        prologue.saved = run.at.address + run.instruction.size;
        if (run.instruction.effect_count == 2 && effects[1].operation == OP_STORE &&
            effects[1].value == prologue.keeper)
            prologue.saved_cfa =
                machine_sp_change(&run.machine, architecture) - architecture->word_size - pointer.offset;
    }
    return prologue;
}

static int32_t find_saved_cfa(const struct code *code, struct position start)
{
    return read_prologue(code, start).saved_cfa;
}

static void make_rule(const struct architecture *architecture, struct location cfa, struct rule *rule)
{
    const unsigned pointer = architecture->record.pointer;
    rule_init(rule, architecture, SOURCE_ANALYSIS);
    rule->runtime = runtime_via(&realigned_frames_runtime);
    rule->cfa = cfa;
    rule_forget_registers(rule, architecture->callee_saved);
    rule->registers[pointer] = location_memory(pointer, 0);
    rule_finish(rule, architecture);
}

/* Once the frame pointer is set, the code ahead seems to load the CFA from a word not yet written. */
static bool find_rules(const struct rule_search *search)
{
    const struct site_code *located = search->located;
    const struct architecture *architecture = search->site->architecture;
    if (search->table_rule || has_link_register(architecture))
        return false;
    for (uint64_t back = 1; back <= MAX_PROLOGUE_SIZE; back++) {
        const struct prologue prologue =
            read_prologue(&located->code, (struct position){located->at.address - back, located->at.isa});
        if (prologue.saved_cfa && prologue.linked <= located->at.address &&
            located->at.address < prologue.saved) {
            struct rule rule;
            make_rule(architecture, location_value(prologue.keeper, 0), &rule);
            candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
            return true;
        }
    }
    return false;
}

/* Of the function around the site, which a replay cannot follow beyond the change of sp. */
static int32_t find_saved_cfa_around(struct explorer *explorer, const struct site *site)
{
    struct site_code located;
    uint64_t start, end;
    if (!site_locate(site, &located) || !located.code.bytes.size)
        return 0;
    if (site_find_function(&located, &start, &end))
        return find_saved_cfa(&located.code, (struct position){start, located.at.isa});
    struct position at = located.at;
    int32_t saved = 0;
    while (!saved && at.address > located.code.address &&
           located.at.address - --at.address < MAX_FUNCTION_SIZE)
        saved = find_saved_cfa(&located.code, at);
    const struct replay_query query = {located.at, site->is_calling, at.address, .doubts_start = false};
    struct replayed replayed;
    if (saved)
        replay(explorer, &located.code, &query, &replayed);
    return saved && replayed.confidence >= CONFIDENCE_LIKELY ? saved : 0;
}

static const struct rule *rule_of(struct site_cache *cache, struct site *site)
{
    struct {
        const struct rule *rule;
    } *note = site_find_note(site, &realigned_frames_runtime);
    if (note)
        return note->rule;
    note = site_add_note(&cache->sites, site, &realigned_frames_runtime, sizeof *note);
    const int32_t saved = find_saved_cfa_around(&cache->explorer, site);
    if (saved) {
        struct rule rule;
        make_rule(site->architecture, (struct location){LOCATION_SAVED_SP_AT_FP, (uint16_t)saved, 0}, &rule);
        note->rule = site_cache_keep_rule(cache, &rule);
    }
    return note->rule;
}

/* For code with no table and no return in reach. The copy of the return address confirms the step. */
static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    const struct architecture *architecture = site->architecture;
    const struct rule *rule = has_link_register(architecture) ? NULL : rule_of(walk->scope->cache, site);
    if (!rule)
        return false;
    const struct step found = try_rule(walk, depth, rule, CONFIDENCE_GUESS);
    const struct location copy =
        location_memory(architecture->record.pointer, architecture->record.return_address);
    uint64_t copied;
    if (!found.site || !frame_stack_evaluate(walk->stack, depth, copy, &copied) || copied != found.pointer)
        return false;
    *step = found;
    return true;
}

static void examine_record(const struct site_context *context)
{
    struct site *site = context->site;
    const unsigned pointer = site->architecture->record.pointer;
    if (has_link_register(site->architecture) || site->record_state != RECORD_CALLER_LOST ||
        !site->rule_count)
        return;
    /* gcc's CFI tells the saved frame pointer's place by the frame pointer, once that is set. */
    const struct location saved = site->rules[0]->registers[pointer];
    uint64_t start, end;
    if ((saved.kind == LOCATION_MEMORY_EXPRESSION || location_equals(saved, location_memory(pointer, 0))) &&
        site_find_function(context->located, &start, &end) &&
        find_saved_cfa(&context->located->code, (struct position){start, context->located->at.isa})) {
        site->record_state = RECORD_LINKED;
        site->clobbers_frame_pointer = false;
    }
}

const struct runtime realigned_frames_runtime = {
    .name = "realigned", .find_rules = find_rules, .examine_record = examine_record, .recover = recover};
