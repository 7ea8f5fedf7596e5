#include "process/sample_unwinder.h"

#include "perfdata/format.h"
#include "process/code_place.h"
#include "process/remapped_text.h"
#include "process/untouched_page.h"
#include "unwind/unwinder.h"

enum {
    DEFAULT_KERNEL_CHAIN_LIMIT = 127,
    LOWEST_KERNEL_ADDRESS = 0x3f000000,
};

struct sample_unwinder {
    struct unwinder *unwinder;
    struct backtrace backtrace;
};

/* The part of a sample's chain that is in user space. */
struct user_chain {
    struct span entries;
    bool is_deferred;
    bool hit_kernel_limit;
};

struct sample_unwinder *sample_unwinder_create(void)
{
    struct sample_unwinder *self = allocate(1, sizeof *self);
    self->unwinder = unwinder_create();
    return self;
}

void sample_unwinder_destroy(struct sample_unwinder *self)
{
    if (!self)
        return;
    unwinder_destroy(self->unwinder);
    backtrace_deinit(&self->backtrace);
    free(self);
}

size_t sample_unwinder_site_count(const struct sample_unwinder *self)
{
    return unwinder_site_count(self->unwinder);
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
    struct code_place place = {in_kernel ? module_of(request->kernel) : NULL, address};
    if (mapping) {
        place = place_in_mapping(space, mapping, address - !is_first, request->sample->time);
        place.offset += !is_first;
    }
    return (struct frame){
        .module = place.module,
        .offset = place.offset,
        .address = address,
        .kind = is_first ? FRAME_INTERRUPTED : FRAME_CALLING,
        .via = is_first ? SOURCE_SAMPLE : SOURCE_KERNEL_CHAIN,
        .in_kernel = context != PERF_CONTEXT_USER,
    };
}

static struct span without_markers(struct span entries, bool swap)
{
    for (struct cursor cursor = cursor_over(entries, swap); cursor_u64(&cursor) >= PERF_CONTEXT_MAX;)
        entries = span_from(cursor.bytes, cursor.position);
    return entries;
}

/* Adds the frames up to the user part of the chain, and finds that part. */
static bool add_kernel_frames(const struct unwind_request *request, struct backtrace *backtrace,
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
            if (!is_garbage && !backtrace_add(backtrace, unchecked_frame(request, context, entry, is_first)))
                return false;
            is_first = false;
        }
    }
    const size_t limit =
        sample->event->max_chain_length ? sample->event->max_chain_length : DEFAULT_KERNEL_CHAIN_LIMIT;
    user->hit_kernel_limit =
        user->entries.size / sizeof(uint64_t) + (user->is_deferred ? 0 : backtrace->frames.count) == limit;
    return backtrace->frames.count || sampled_context == PERF_CONTEXT_USER ||
           backtrace_add(backtrace, unchecked_frame(request, sampled_context, sample->ip, true));
}

static const struct architecture *task_architecture(const struct unwind_request *request, uint64_t pc)
{
    const enum register_abi abi = request->sample->register_abi;
    const struct architecture *native = architecture_of(request->kernel_arch);
    if (native && native->word_size == 8 && abi == REGISTER_ABI_32)
        return architecture_of(arch_compat(native->id));
    /* Under linux32, a 64-bit kernel goes by the name of a 32-bit one. */
    const bool is_64_bit = abi ? abi == REGISTER_ABI_64 : pc > UINT32_MAX;
    if (native && is_64_bit == (native->word_size == 8))
        return native;
    const struct mapping *mapping = address_space_find(request->user_space, pc);
    const struct elf_image *image =
        mapping && mapping->binary->recorded.kind == BINARY_FILE ? binary_code(mapping->binary) : NULL;
    return image ? architecture_of_image(image) : is_64_bit ? NULL : native;
}

static bool find_code(const void *context, uint64_t address, struct code_place *place)
{
    const struct unwind_request *request = context;
    const struct mapping *mapping = address_space_find(request->user_space, address);
    if (!mapping || !mapping->is_executable)
        return false;
    *place = mapping->binary->jit
                 ? (struct code_place){module_of(mapping->binary), address}
                 : place_in_mapping(request->user_space, mapping, address, request->sample->time);
    return true;
}

static void find_generated(const void *context, uint64_t address, struct code_place *place)
{
    const struct unwind_request *request = context;
    const struct mapping *mapping = address_space_find(request->user_space, address);
    if (mapping && mapping->is_executable)
        *place = place_in_mapping(request->user_space, mapping, address, request->sample->time);
    else
        place->offset--; /* the byte before the one that find_code() placed */
}

/* Its architecture is null if it cannot be unwound. */
static struct task task_of(const struct unwind_request *request, uint64_t pc)
{
    const struct sample *sample = request->sample;
    return (struct task){
        .architecture = task_architecture(request, pc),
        .map = {find_code, request, address_space_version(request->user_space), find_generated,
                address_space_end(request->user_space)},
        .registers = {sample->event->user_register_mask, sample->user_registers, sample->swap},
        .pc = pc,
        .is_in_kernel = context_of_mode(sample) == PERF_CONTEXT_KERNEL,
        .is_at_uprobe = sample->event->uprobe_adds_caller && context_of_mode(sample) == PERF_CONTEXT_USER,
        .omits_generated_records = request->omits_generated_records,
    };
}

static bool try_snapshot(struct sample_unwinder *self, const struct unwind_request *request,
                         const struct user_chain *user)
{
    const struct sample *sample = request->sample;
    if (!sample->register_abi)
        return false;
    struct task task = task_of(request, sample->ip);
    struct snapshot snapshot = {.bytes = sample->user_stack,
                                .is_full = sample->user_stack.size >= sample->user_stack_room,
                                .chain =
                                    cursor_over(span_from(user->entries, sizeof(uint64_t)), sample->swap)};
    if (!task.architecture || !task_register(&task, task.architecture->pc, &task.pc) ||
        !task_register(&task, task.architecture->sp, &snapshot.sp))
        return false;
    if (!unwind_snapshot(self->unwinder, &task, &snapshot, &self->backtrace) &&
        backtrace_add(&self->backtrace, unchecked_frame(request, PERF_CONTEXT_USER, task.pc, true)))
        backtrace_end(&self->backtrace, END_BAD_MEMORY, NULL);
    if (user->hit_kernel_limit && self->backtrace.result->end == END_BROKEN_CHAIN)
        backtrace_end(&self->backtrace, END_KERNEL_LIMIT, NULL);
    if (self->backtrace.result->end == END_BAD_MEMORY)
        notice_untouched_page(&self->backtrace, &snapshot, request->user_space);
    return true;
}

static void add_user_chain(struct sample_unwinder *self, const struct unwind_request *request,
                           const struct user_chain *user)
{
    const struct sample *sample = request->sample;
    struct backtrace *backtrace = &self->backtrace;
    struct cursor entries = cursor_over(user->entries, sample->swap);
    const struct task task = task_of(request, cursor_u64(&entries));
    if (!task.architecture || !unwind_chain(self->unwinder, &task, entries, backtrace)) {
        /* Nothing about this chain can be checked. */
        bool has_room = backtrace_add(backtrace, unchecked_frame(request, PERF_CONTEXT_USER, task.pc, true));
        for (uint64_t entry; has_room && (entry = cursor_u64(&entries)) && entry < PERF_CONTEXT_MAX;)
            has_room = backtrace_add(backtrace, unchecked_frame(request, PERF_CONTEXT_USER, entry, false));
        if (has_room)
            backtrace_end(backtrace, END_NO_RULE, NULL);
    }
    if (user->hit_kernel_limit && backtrace->result->end != END_ROOT &&
        backtrace->result->end != END_DEPTH_LIMIT)
        backtrace_end(backtrace, END_KERNEL_LIMIT, NULL);
}

/* The sample has the kernel's chain too, which is not bounded by the processor's few registers. */
static bool try_lbr_stack(struct sample_unwinder *self, const struct unwind_request *request,
                          const struct user_chain *user)
{
    const struct sample *sample = request->sample;
    struct backtrace *backtrace = &self->backtrace;
    if (!user->entries.size && context_of_mode(sample) != PERF_CONTEXT_USER)
        return false;
    const size_t kernel_frames = backtrace->frames.count;
    if (user->entries.size > sizeof(uint64_t)) {
        add_user_chain(self, request, user);
        if (backtrace->result->end == END_ROOT && !backtrace->result->has_gap)
            return true;
        backtrace->frames.count = kernel_frames;
        *backtrace->result = (struct unwound){0};
    }
    struct cursor chain = cursor_over(user->entries, sample->swap);
    const struct task task = task_of(request, user->entries.size ? cursor_u64(&chain) : sample->ip);
    return task.architecture &&
           unwind_lbr(self->unwinder, &task, cursor_over(sample->lbr_stack, sample->swap), backtrace);
}

static void add_user_frames(struct sample_unwinder *self, const struct unwind_request *request,
                            const struct user_chain *user)
{
    const struct sample *sample = request->sample;
    const struct event *event = sample->event;
    struct backtrace *backtrace = &self->backtrace;
    const bool asks_for_snapshot = event->sample_type & PERF_SAMPLE_STACK_USER || sample->user_stack.size;
    if (asks_for_snapshot && (sample->user_stack.size || !user->entries.size) &&
        try_snapshot(self, request, user))
        return;
    if (UNLIKELY(sample->lbr_stack.size) && try_lbr_stack(self, request, user))
        return;
    if (user->entries.size) {
        add_user_chain(self, request, user);
        return;
    }
    if (context_of_mode(sample) == PERF_CONTEXT_USER) {
        if (backtrace_add(backtrace, unchecked_frame(request, PERF_CONTEXT_USER, sample->ip, true)))
            backtrace_end(backtrace, END_NOT_RECORDED, NULL);
        return;
    }
    /* A kernel thread has no user part, and neither has a process that is on its way out. */
    const bool would_have_user_part =
        asks_for_snapshot ? !sample->register_abi : !event->excludes_user_chain && !user->is_deferred;
    const bool is_whole = sample->chain.size && (would_have_user_part || !request->user_space);
    backtrace_end(backtrace,
                  user->hit_kernel_limit ? END_KERNEL_LIMIT
                  : is_whole             ? END_ROOT
                                         : END_NOT_RECORDED,
                  NULL);
}

void unwind_sample(struct sample_unwinder *self, const struct unwind_request *request, struct unwound *result)
{
    backtrace_begin(&self->backtrace, request->max_stack ? request->max_stack : DEFAULT_MAX_STACK, result);
    struct user_chain user = {0};
    if (add_kernel_frames(request, &self->backtrace, &user))
        add_user_frames(self, request, &user);
    if (UNLIKELY(result->end == END_BAD_MEMORY) && self->backtrace.frames.count)
        doubt_remapped_text(request->user_space,
                            &self->backtrace.frames.items[self->backtrace.frames.count - 1]);
    backtrace_finish(&self->backtrace);
}
