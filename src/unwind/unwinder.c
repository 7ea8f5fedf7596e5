#include "unwind/unwinder.h"

#include "unwind/walk/chain.h"
#include "unwind/walk/lbr.h"
#include "unwind/walk/signal_delivery.h"
#include "unwind/walk/snapshot.h"
#include "unwind/walk/step.h"

struct unwinder {
    struct site_cache sites;
    struct frame_stack stack;
};

struct unwinder *unwinder_create(void)
{
    return allocate(1, sizeof(struct unwinder));
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    site_cache_deinit(&unwinder->sites);
    array_deinit(&unwinder->stack.frames);
    free(unwinder);
}

size_t unwinder_site_count(const struct unwinder *unwinder)
{
    return unwinder->sites.site_count;
}

/* A task in sigreturn stands just past its trampoline, where other code may begin. */
static struct site *find_sampled_site(const struct site_scope *scope, const struct task *task, uint64_t *pc)
{
    const struct architecture *architecture = task->architecture;
    for (size_t i = 0; i < architecture->trampoline_count && task->is_in_kernel; i++) {
        const struct signal_trampoline *trampoline = &architecture->trampolines[i];
        *pc = task->pc - (uint64_t)(trampoline->size - trampoline->first_size);
        struct site *site = site_at(scope, *pc, false);
        if (site && site->role == ROLE_SIGNAL_RETURN)
            return site;
    }
    *pc = task->pc;
    return site_at(scope, *pc, false);
}

/* With `rule` for the sampled frame. Its site has no module where no mapping is known, and so is good only
 * for a step that succeeds. */
static bool walk_by_rule(const struct snapshot_walk *walk, const struct site *mapped, const struct rule *rule,
                         struct backtrace *backtrace)
{
    struct site site = {
        .module = mapped ? mapped->module : NULL,
        .offset = mapped ? mapped->offset : walk->stack->frames.items[0].pc,
        .is_plain = true,
        .confidences = {CONFIDENCE_PROVEN},
        .rules = {site_cache_keep_rule(walk->scope->cache, rule)},
    };
    if (!try_rule(walk, 0, site.rules[0], CONFIDENCE_PROVEN).site)
        return false;
    walk_snapshot(walk->scope, walk->stack, &site, backtrace);
    return true;
}

/* From a function that has no frame yet. */
static bool walk_from_entry(const struct snapshot_walk *walk, const struct site *mapped,
                            struct backtrace *backtrace)
{
    const struct architecture *architecture = walk->scope->architecture;
    struct rule rule;
    rule_init(&rule, architecture, has_link_register(architecture) ? SOURCE_LINK_REGISTER : SOURCE_ANALYSIS);
    rule_finish(&rule, architecture);
    return walk_by_rule(walk, mapped, &rule, backtrace);
}

/* The handler has not begun, so the stack starts where the signal struck. */
static bool walk_from_half_delivered_signal(const struct snapshot_walk *walk, struct backtrace *backtrace)
{
    const size_t first = backtrace->frames.count;
    struct rule rule;
    if (first + 2 > backtrace->limit || !find_half_delivered_signal(walk->stack, &rule) ||
        !walk_by_rule(walk, NULL, &rule, backtrace))
        return false;
    struct frame *frames = backtrace->frames.items + first;
    memmove(frames, frames + 1, (--backtrace->frames.count - first) * sizeof *frames);
    return true;
}

bool unwind_snapshot(struct unwinder *unwinder, const struct task *task, const struct snapshot *snapshot,
                     struct backtrace *backtrace)
{
    struct site_scope scope;
    site_scope_init(&scope, &unwinder->sites, task);
    uint64_t pc;
    struct site *site = find_sampled_site(&scope, task, &pc);
    frame_stack_reset(&unwinder->stack, task, snapshot, pc);
    const struct snapshot_walk walk = {&scope, &unwinder->stack};
    if (task->is_in_kernel && walk_from_half_delivered_signal(&walk, backtrace))
        return true;
    const bool is_kernel_leaf =
        pc - task->architecture->kernel_leaves < task->architecture->kernel_leaves_size;
    if ((is_kernel_leaf || (!site && task->has_faulted)) && walk_from_entry(&walk, site, backtrace))
        return true;
    if (site)
        walk_snapshot(&scope, &unwinder->stack, site, backtrace);
    return site != NULL;
}

bool unwind_chain(struct unwinder *unwinder, const struct task *task, struct cursor entries,
                  struct backtrace *backtrace)
{
    struct site_scope scope;
    site_scope_init(&scope, &unwinder->sites, task);
    uint64_t pc;
    struct site *site = find_sampled_site(&scope, task, &pc);
    if (site)
        walk_chain(&scope, task, site, pc, SOURCE_SAMPLE, entries, backtrace);
    return site != NULL;
}

bool unwind_lbr(struct unwinder *unwinder, const struct task *task, struct cursor entries,
                struct backtrace *backtrace)
{
    struct site_scope scope;
    site_scope_init(&scope, &unwinder->sites, task);
    struct site *site = site_at(&scope, task->pc, false);
    if (site)
        walk_lbr(&scope, site, task->pc, entries, backtrace);
    return site != NULL;
}
