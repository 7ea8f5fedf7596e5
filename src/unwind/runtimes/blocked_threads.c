/* Threads that were looked at through /proc/TID/syscall, which gives sp and pc, but neither the frame pointer
 * nor the link register. The stack is never searched: a large local array holds whole chains of earlier
 * calls. */
#include "elf/symbols.h"
#include "unwind/analysis/replay.h"
#include "unwind/runtime.h"
#include "unwind/walk/trial.h"

extern const struct runtime blocked_threads_runtime;

#define A64_BRANCH UINT32_C(0x14000000)
#define A64_LINK UINT32_C(0x80000000)
#define A64_DISTANCE UINT32_C(0x03ffffff)

enum {
    MAX_CALLERS = 64,
};

struct site_findings {
    const struct rule *by_sp;     /* null if the frame's size is not fixed */
    int32_t callers[MAX_CALLERS]; /* return addresses, counted from the site */
    size_t caller_count;
    bool is_tail_called;
};

static const struct rule *finish(const struct snapshot_walk *walk, struct rule *rule)
{
    rule->runtime = runtime_via(&blocked_threads_runtime);
    rule_finish(rule, walk->stack->architecture);
    return rule;
}

/* Running the function from its start shows how far below its frame pointer sp lies. */
static const struct rule *rebase_on_sp(const struct snapshot_walk *walk, const struct site *site)
{
    struct rule rule = *site->rules[0];
    struct site_code located;
    if (rule.cfa.kind != LOCATION_VALUE || rule.cfa.base >= GENERAL_REGISTERS || !site_locate(site, &located))
        return NULL;
    uint64_t start, end;
    const struct replay_query query = {.goal = site_isa_candidates(site, &located).likelier,
                                       .is_return_address = site->is_calling,
                                       .start = site_find_function(&located, &start, &end) ? start : 0};
    struct replayed replayed;
    replay(&walk->scope->cache->explorer, &located.code, &query, &replayed);
    if (replayed.confidence < CONFIDENCE_LIKELY)
        return NULL;
    const unsigned sp = site->architecture->sp;
    const struct value base = replayed.machine.registers[rule.cfa.base], top = replayed.machine.registers[sp];
    const int64_t offset = (int64_t)rule.cfa.offset + base.offset - top.offset;
    if (!value_is_based_on(base, sp) || !value_is_based_on(top, sp) || !fits_offset(offset))
        return NULL;
    rule.cfa = location_value(sp, (int32_t)offset);
    return site_cache_keep_rule(walk->scope->cache, finish(walk, &rule));
}

static bool is_exported(const struct code *code, uint64_t start)
{
    const struct elf_symbols symbols = elf_symbols_of(code->image, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++)
        if (elf_symbol_at(&symbols, i).value == start)
            return true;
    return false;
}

/* Finds none if there are too many, or if other modules may call it too. */
static void find_callers(const struct site *leaf, struct site_findings *findings)
{
    struct site_code located;
    uint64_t start, end;
    if (leaf->architecture->id != ARCH_ARM64 || !site_locate(leaf, &located) ||
        !site_find_function(&located, &start, &end) || is_exported(&located.code, start))
        return;
    for (struct cursor words = cursor_little_endian(located.code.bytes); cursor_left(&words) >= 4;) {
        const uint64_t address = located.code.address + words.position;
        const uint32_t word = cursor_u32(&words);
        const bool is_branch_to_start =
            (word & ~A64_LINK) == (A64_BRANCH | ((start - address) / 4 & A64_DISTANCE));
        if (!is_branch_to_start || (address >= start && address < end))
            continue;
        if (findings->caller_count == MAX_CALLERS) {
            findings->caller_count = 0;
            return;
        }
        if (word & A64_LINK)
            findings->callers[findings->caller_count++] = (int32_t)(address + 4 - located.at.address);
        else
            findings->is_tail_called = true;
    }
}

/* The step out of the leaf's caller, which `to_caller` finds, as if the two were one function. */
static struct step step_past_caller(const struct snapshot_walk *walk, const struct step *to_caller)
{
    const struct architecture *architecture = walk->stack->architecture;
    struct rule rule = *to_caller->site->rules[0];
    const int64_t offset = (int64_t)rule.cfa.offset + to_caller->rule->cfa.offset;
    if (!fits_offset(offset))
        return stop(END_NO_RULE);
    rule.cfa.offset = (int32_t)offset;
    rule_forget_registers(&rule, architecture->callee_saved & ~REGISTER_BIT(architecture->record.pointer));
    struct step step = try_new_rule(walk, 0, finish(walk, &rule), CONFIDENCE_GUESS);
    step.may_skip_callers = true;
    return step;
}

/* A leaf such as glibc's __syscall_cancel_arch or __lll_lock_wait has its caller only in lr. Each call to it
 * in its module is tried. Where several fit the stack, and agree on the frame above, a gap stands for them.
 */
static struct step step_by_callers(const struct snapshot_walk *walk, const struct site *leaf,
                                   const struct site_findings *findings)
{
    const struct architecture *architecture = leaf->architecture;
    struct step found = stop(END_NO_RULE);
    struct walked_frame above = {0};
    bool is_sure = !findings->is_tail_called;
    for (size_t i = 0; i < findings->caller_count; i++) {
        struct rule rule = *leaf->rules[0];
        rule.return_address = location_value(architecture->pc, findings->callers[i]);
        const struct step step = try_new_rule(walk, 0, finish(walk, &rule), CONFIDENCE_GUESS);
        if (!step.site)
            continue;
        const enum trial_score score = run_trial(walk, 0, step);
        if (!step.site->rule_count || step.site->rules[0]->cfa.base != architecture->sp)
            return stop(END_NO_RULE); /* it cannot be ruled out */
        if (score < TRIAL_SOUND || walk->stack->frames.count < 3)
            continue;
        const struct walked_frame *next = &walk->stack->frames.items[2];
        if (found.site && (next->pc != above.pc || next->sp != above.sp))
            return stop(END_NO_RULE);
        is_sure &= !found.site;
        above = *next;
        found = step;
    }
    return !found.site || is_sure ? found : step_past_caller(walk, &found);
}

static struct step find_step(const struct snapshot_walk *walk, size_t depth, struct site *site)
{
    const bool needs_lr = !site->is_calling && site->rules[0]->return_address.kind == LOCATION_VALUE;
    struct site_findings *findings = site_find_note(site, &blocked_threads_runtime);
    if (!findings) {
        findings =
            site_add_note(&walk->scope->cache->sites, site, &blocked_threads_runtime, sizeof *findings);
        if (needs_lr)
            find_callers(site, findings);
        else
            findings->by_sp = rebase_on_sp(walk, site);
    }
    if (needs_lr && !depth)
        return step_by_callers(walk, site, findings);
    return findings->by_sp ? try_rule(walk, depth, findings->by_sp, CONFIDENCE_GUESS) : stop(END_NO_RULE);
}

static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    const struct architecture *architecture = walk->stack->architecture;
    uint64_t ignored;
    if (step->end != END_NO_RULE || !site->rule_count ||
        task_register(walk->stack->task, architecture->record.pointer, &ignored))
        return false;
    const struct step found = find_step(walk, depth, site);
    if (found.end == END_TRUNCATED || (found.site && run_trial(walk, depth, found) >= TRIAL_SOUND))
        *step = found;
    return true;
}

const struct runtime blocked_threads_runtime = {.name = "blocked", .recover = recover};
