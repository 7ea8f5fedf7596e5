#include "process/lost_exec.h"

#include "base/hash.h"
#include "perfdata/format.h"
#include "unwind/task.h"

#define MEGABYTE (UINT64_C(1) << 20)
/* Programs that are not position-independent start below this: at 0x10000, 0x400000 or 0x8048000. */
#define FIXED_ADDRESS_LIMIT (256 * MEGABYTE)
/* How far the kernel moves libraries, and stacks, at most. */
#define LIBRARY_RANGE (UINT64_C(1) << 44)
#define STACK_RANGE (UINT64_C(1) << 34)
#define USER_ADDRESS_LIMIT (UINT64_C(1) << 56)

enum {
    SAMPLES_TO_WATCH = 1024,
    PAGE_MASK = 0xfff,
};

enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_MOVED,
    EVIDENCE_STAYED, /* which outweighs the other */
};

static void end_watch(struct exec_watch *watch)
{
    address_space_release(watch->mapped_before);
    address_space_release(watch->mapped_since);
    watch->mapped_before = watch->mapped_since = NULL;
    watch->samples_to_watch = 0;
    watch->is_in_doubt = false;
}

void exec_watch_deinit(struct exec_watch *watch)
{
    end_watch(watch);
    *watch = (struct exec_watch){0};
}

void exec_watch_catch_up(struct exec_watch *watch, struct address_space *space, uint64_t losses)
{
    if (watch->losses == losses)
        return;
    watch->losses = losses;
    if (!space || watch->is_in_doubt)
        return;
    end_watch(watch);
    watch->mapped_before = address_space_retain(space);
    watch->samples_to_watch = SAMPLES_TO_WATCH;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

static bool is_in_library(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping && mapping->start >= FIXED_ADDRESS_LIMIT && mapping->binary->recorded.kind == BINARY_FILE;
}

/* Zero after the last. */
static ALWAYS_INLINE uint64_t next_user_entry(struct cursor *chain, bool *is_in_user)
{
    uint64_t entry;
    while ((entry = cursor_u64(chain)) >= PERF_CONTEXT_MAX || (entry && !*is_in_user))
        *is_in_user |= entry == PERF_CONTEXT_USER;
    return entry;
}

static struct cursor chain_of(const struct sample *sample, bool *is_in_user)
{
    *is_in_user = sample->deferred_chain.size;
    return cursor_over(*is_in_user ? sample->deferred_chain : sample->chain, sample->swap);
}

/* Zero unless it is that of a 64-bit process's first thread. */
static uint64_t main_sp(const struct sample *sample, enum arch arch)
{
    const struct task task = {
        .architecture = architecture_of(arch),
        .registers = {sample->event->user_register_mask, sample->user_registers, sample->swap}};
    uint64_t sp;
    return task.architecture && sample->pid == sample->tid && sample->register_abi == REGISTER_ABI_64 &&
                   task_register(&task, task.architecture->sp, &sp)
               ? sp
               : 0;
}

static void learn(struct landmarks *landmarks, const struct address_space *space, const struct sample *sample,
                  uint64_t sp)
{
    /* A goroutine's or a coroutine's stack has libraries or the vDSO above it. */
    if (sp && sp < USER_ADDRESS_LIMIT / 2 &&
        !address_space_overlaps(space, sp + 8 * MEGABYTE, USER_ADDRESS_LIMIT))
        landmarks->sp = sp;
    /* The outermost return address in a library. The first entry after a context is no return address. */
    bool is_deferred;
    struct cursor chain = chain_of(sample, &is_deferred);
    for (size_t count = chain.bytes.size / sizeof(uint64_t); count >= 2; count--) {
        cursor_seek(&chain, (count - 2) * sizeof(uint64_t));
        const uint64_t before = cursor_u64(&chain), entry = cursor_u64(&chain);
        if (before >= PERF_CONTEXT_MAX)
            return;
        if (is_in_library(space, entry)) {
            landmarks->returns[hash_u64(entry & PAGE_MASK) % MAX_LANDMARKS] = entry;
            return;
        }
    }
}

static enum evidence judge_address(const struct exec_watch *watch, uint64_t address)
{
    if (is_in_library(watch->mapped_before, address))
        return EVIDENCE_STAYED;
    /* Code without frame pointers leaves any number in a chain, so only a known place in a page counts. */
    for (size_t i = 0; i < MAX_LANDMARKS; i++) {
        const uint64_t landmark = watch->landmarks.returns[i];
        if (landmark && !((landmark ^ address) & PAGE_MASK) && distance(landmark, address) < LIBRARY_RANGE &&
            !address_space_find(watch->mapped_before, address))
            return EVIDENCE_MOVED;
    }
    return EVIDENCE_NONE;
}

static enum evidence judge_sp(const struct exec_watch *watch, uint64_t sp)
{
    const uint64_t landmark = watch->landmarks.sp, far = 64 * MEGABYTE;
    if (!sp || !landmark || distance(sp, landmark) > STACK_RANGE)
        return EVIDENCE_NONE;
    if (distance(sp, landmark) < MEGABYTE)
        return EVIDENCE_STAYED;
    const bool has_moved =
        sp > landmark + far ||
        (sp + far < landmark && !address_space_overlaps(watch->mapped_before, sp, landmark - far));
    return has_moved ? EVIDENCE_MOVED : EVIDENCE_NONE;
}

static enum evidence weigh(const struct exec_watch *watch, const struct address_space *space,
                           const struct sample *sample, uint64_t sp)
{
    enum evidence evidence = judge_sp(watch, sp);
    if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
        const enum evidence of_ip =
            address_space_find(space, sample->ip) ? judge_address(watch, sample->ip) : EVIDENCE_MOVED;
        evidence = MAX(evidence, of_ip);
    }
    bool is_in_user;
    struct cursor chain = chain_of(sample, &is_in_user);
    for (uint64_t entry; (entry = next_user_entry(&chain, &is_in_user));) {
        const enum evidence of_entry = judge_address(watch, entry);
        evidence = MAX(evidence, of_entry);
    }
    return evidence;
}

void exec_watch_examine(struct exec_watch *watch, struct address_space *space, const struct sample *sample,
                        enum arch arch)
{
    const uint64_t sp = main_sp(sample, arch);
    if (!watch->samples_to_watch) {
        learn(&watch->landmarks, space, sample, sp);
        return;
    }
    const enum evidence evidence = weigh(watch, space, sample, sp);
    /* A position-independent program that has moved is unnamed as it is. Its libraries may be all that was
     * lost. */
    watch->is_in_doubt |=
        evidence == EVIDENCE_MOVED && address_space_overlaps(watch->mapped_before, 0, FIXED_ADDRESS_LIMIT);
    if (evidence == EVIDENCE_STAYED || (!watch->is_in_doubt && !--watch->samples_to_watch))
        end_watch(watch);
}
