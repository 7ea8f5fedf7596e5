#include "unwind/unwinder.h"

#include "jit/jit.h"
#include "perfdata/format.h"
#include "unwind/walk/chain.h"
#include "unwind/walk/registers.h"
#include "unwind/walk/snapshot.h"

enum {
    DEFAULT_KERNEL_CHAIN_LIMIT = 127,
    LOWEST_KERNEL_ADDRESS = 0x3f000000,
};

struct unwinder {
    struct site_cache sites;
    struct frame_stack stack;
    struct trace trace;
};

/* The part of a sample's chain that is in user space. */
struct user_chain {
    struct span entries;
    bool is_deferred;
    bool hit_kernel_limit;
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
    array_deinit(&unwinder->trace.frames);
    free(unwinder);
}

static uint64_t context_of_mode(const struct sample *sample)
{
    switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return PERF_CONTEXT_KERNEL;
    case PERF_RECORD_MISC_HYPERVISOR:
    case PERF_RECORD_MISC_GUEST_KERNEL:
    case PERF_RECORD_MISC_GUEST_USER:
        return PERF_CONTEXT_GUEST;
    default:
        return PERF_CONTEXT_USER;
    }
}

/* A frame that is taken as it was recorded. */
static struct frame unchecked_frame(const struct unwind_request *request, uint64_t context, uint64_t address,
                                    bool is_first)
{
    const bool in_kernel = context == PERF_CONTEXT_KERNEL;
    const struct address_space *space = in_kernel                      ? request->kernel_space
                                        : context == PERF_CONTEXT_USER ? request->user_space
                                                                       : NULL;
    const struct mapping *mapping = address_space_find(space, address);
    struct frame frame = {
        .binary = mapping     ? mapping->binary
                  : in_kernel ? request->kernel
                              : NULL,
        .offset = mapping ? address - mapping->start + mapping->offset : address,
        .address = address,
        .kind = is_first ? FRAME_INTERRUPTED : FRAME_CALLING,
        .source = is_first ? SOURCE_SAMPLE : SOURCE_KERNEL_CHAIN,
        .in_kernel = context != PERF_CONTEXT_USER,
    };
    if (frame.binary && frame.binary->jit)
        frame.offset = jit_locate(frame.binary->jit, address - !is_first, request->sample->time) + !is_first;
    return frame;
}

static struct span without_markers(struct span entries, bool swap)
{
    for (struct cursor cursor = cursor_over(entries, swap); cursor_u64(&cursor) >= PERF_CONTEXT_MAX;)
        entries = span_from(cursor.bytes, cursor.position);
    return entries;
}

/* Adds the frames up to the user part of the chain, and finds that part. */
static bool add_kernel_frames(const struct unwind_request *request, struct trace *trace,
                              struct user_chain *user)
{
    const struct sample *sample = request->sample;
    const uint64_t sampled_context = context_of_mode(sample);
    uint64_t context = sampled_context;
    bool is_first = true;
    for (struct cursor chain = cursor_over(sample->chain, sample->swap); cursor_left(&chain);) {
        const struct span rest = span_from(chain.bytes, chain.position);
        const uint64_t entry = cursor_u64(&chain);
        if (entry == CONTEXT_USER_DEFERRED) {
            *user = (struct user_chain){without_markers(sample->deferred_chain, sample->swap),
                                        .is_deferred = true};
            break;
        }
        if (entry >= PERF_CONTEXT_MAX) {
            context = entry;
            is_first = true;
        } else if (context == PERF_CONTEXT_USER) {
            user->entries = rest;
            break;
        } else if (entry) {
            /* A 32-bit ARM kernel's walk of its own stack can yield small numbers. */
            const bool is_garbage = !is_first && context == PERF_CONTEXT_KERNEL &&
                                    entry < LOWEST_KERNEL_ADDRESS &&
                                    !address_space_find(request->kernel_space, entry);
            if (!is_garbage && !trace_add(trace, unchecked_frame(request, context, entry, is_first)))
                return false;
            is_first = false;
        }
    }
    const size_t limit =
        sample->event->max_chain_length ? sample->event->max_chain_length : DEFAULT_KERNEL_CHAIN_LIMIT;
    user->hit_kernel_limit =
        user->entries.size / sizeof(uint64_t) + (user->is_deferred ? 0 : trace->frames.count) == limit;
    return trace->frames.count || sampled_context == PERF_CONTEXT_USER ||
           trace_add(trace, unchecked_frame(request, sampled_context, sample->ip, true));
}

static const struct architecture *task_architecture(const struct unwind_request *request, uint64_t pc)
{
    const enum register_abi abi = request->sample->register_abi;
    const enum arch kernel = request->kernel_arch;
    if (kernel == ARCH_ARM || (kernel == ARCH_ARM64 && abi == REGISTER_ABI_32))
        return &architecture_arm;
    if (abi == REGISTER_ABI_32 && kernel != ARCH_UNKNOWN)
        return NULL;
    if (kernel != ARCH_UNKNOWN && (abi == REGISTER_ABI_64 || pc > UINT32_MAX))
        return architecture_of(kernel);
    const struct mapping *mapping = address_space_find(request->user_space, pc);
    const struct elf_image *image =
        mapping && mapping->binary->recorded.kind == BINARY_FILE ? binary_code(mapping->binary) : NULL;
    return image ? architecture_of_image(image) : architecture_of(kernel);
}

/* A task in sigreturn stands just past its trampoline, where other code may begin. */
static struct site *find_sampled_site(const struct site_scope *scope, const struct sample *sample,
                                      uint64_t *pc)
{
    const struct architecture *architecture = scope->architecture;
    for (size_t i = 0; i < architecture->trampoline_count && context_of_mode(sample) == PERF_CONTEXT_KERNEL;
         i++) {
        const struct signal_trampoline *trampoline = &architecture->trampolines[i];
        const uint64_t system_call = *pc - (uint64_t)(trampoline->size - trampoline->first_size);
        struct site *site = site_at(scope, system_call, false);
        if (site && site->role == ROLE_SIGNAL_RETURN) {
            *pc = system_call;
            return site;
        }
    }
    return site_at(scope, *pc, false);
}

static bool try_snapshot(struct unwinder *unwinder, const struct unwind_request *request)
{
    const struct sample *sample = request->sample;
    const struct architecture *architecture =
        sample->register_abi ? task_architecture(request, sample->ip) : NULL;
    uint64_t pc, sp;
    if (!architecture || !sampled_register(sample, architecture, architecture->pc, &pc) ||
        !sampled_register(sample, architecture, architecture->sp, &sp))
        return false;
    struct site_scope scope;
    site_scope_init(&scope, &unwinder->sites, architecture, request->user_space, sample->time, MAX(pc, sp));
    struct site *site = find_sampled_site(&scope, sample, &pc);
    if (site) {
        frame_stack_reset(&unwinder->stack, architecture, sample, pc, sp);
        walk_snapshot(&scope, &unwinder->stack, site, &unwinder->trace);
    } else if (trace_add(&unwinder->trace, unchecked_frame(request, PERF_CONTEXT_USER, pc, true))) {
        trace_end(&unwinder->trace, END_BAD_MEMORY, NULL);
    }
    return true;
}

static void add_user_chain(struct unwinder *unwinder, const struct unwind_request *request,
                           const struct user_chain *user)
{
    const struct sample *sample = request->sample;
    struct trace *trace = &unwinder->trace;
    struct cursor entries = cursor_over(user->entries, sample->swap);
    uint64_t pc = cursor_u64(&entries);
    const struct architecture *architecture = task_architecture(request, pc);
    struct site_scope scope;
    struct site *site = NULL;
    if (architecture) {
        site_scope_init(&scope, &unwinder->sites, architecture, request->user_space, sample->time,
                        UINT64_MAX);
        site = find_sampled_site(&scope, sample, &pc);
    }
    if (site) {
        walk_chain(&scope, sample, site, pc, entries, trace);
    } else {
        /* Nothing about this chain can be checked. */
        bool has_room = trace_add(trace, unchecked_frame(request, PERF_CONTEXT_USER, pc, true));
        for (uint64_t entry; has_room && (entry = cursor_u64(&entries)) && entry < PERF_CONTEXT_MAX;)
            has_room = trace_add(trace, unchecked_frame(request, PERF_CONTEXT_USER, entry, false));
        if (has_room)
            trace_end(trace, END_NO_RULE, NULL);
    }
    if (user->hit_kernel_limit && trace->result->end != END_ROOT && trace->result->end != END_DEPTH_LIMIT)
        trace_end(trace, END_KERNEL_LIMIT, NULL);
}

static void add_user_frames(struct unwinder *unwinder, const struct unwind_request *request,
                            const struct user_chain *user)
{
    const struct sample *sample = request->sample;
    const struct event *event = sample->event;
    struct trace *trace = &unwinder->trace;
    const bool asks_for_snapshot = event->sample_type & PERF_SAMPLE_STACK_USER || sample->user_stack.size;
    if (asks_for_snapshot && (sample->user_stack.size || !user->entries.size) &&
        try_snapshot(unwinder, request))
        return;
    if (user->entries.size) {
        add_user_chain(unwinder, request, user);
        return;
    }
    if (context_of_mode(sample) == PERF_CONTEXT_USER) {
        if (trace_add(trace, unchecked_frame(request, PERF_CONTEXT_USER, sample->ip, true)))
            trace_end(trace, END_NOT_RECORDED, NULL);
        return;
    }
    /* A kernel thread has no user part, and neither has a process that is on its way out. */
    const bool would_have_user_part =
        asks_for_snapshot ? !sample->register_abi : !event->excludes_user_chain && !user->is_deferred;
    const bool is_whole = sample->chain.size && (would_have_user_part || !request->user_space);
    trace_end(trace,
              user->hit_kernel_limit ? END_KERNEL_LIMIT
              : is_whole             ? END_ROOT
                                     : END_NOT_RECORDED,
              NULL);
}

void unwind(struct unwinder *unwinder, const struct unwind_request *request, struct unwound *result)
{
    struct trace *trace = &unwinder->trace;
    *result = (struct unwound){0};
    trace->frames.count = 0;
    trace->limit = request->max_stack ? request->max_stack : DEFAULT_MAX_STACK;
    trace->result = result;

    struct user_chain user = {0};
    if (add_kernel_frames(request, trace, &user))
        add_user_frames(unwinder, request, &user);
    result->frames = trace->frames.items;
    result->count = trace->frames.count;
}
