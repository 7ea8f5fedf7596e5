#include "support/judge.h"

#include "base/table.h"
#include "locate/binary_set.h"
#include "process/sample_unwinder.h"

#include <elf.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>

enum {
    PAGE_SIZE = 4096,
    MAX_CHAIN = 127, /* the default of kernel.perf_event_max_stack */
};

enum verdict {
    EXACT,    /* every frame is the true one, down to the root, and it says so */
    GAPPED,   /* all its frames are true and it reaches the root, but it marks some as missing */
    SHORT,    /* all its frames are true, and it says that it stopped early */
    WRONG,    /* a frame is false, or one is missing without a word */
    ESCAPING, /* gapped or short, in a step for which the program has destroyed its own way back */
    MISLED,   /* wrong, in such a step */
    LOST,     /* short, but the next return address exists nowhere: its function will never return */
    SWITCHED, /* it has every frame of the present stack, and says that the callers are on another */
    VERDICT_COUNT,
};

static const char *const verdict_names[] = {"exact",    "gapped", "short", "wrong",
                                            "escaping", "misled", "lost",  "switched"};

static const char verdict_letters[] = "egswxmlc";

/* Steps in a row that came out alike. */
struct run {
    size_t length;
    enum verdict verdict;
    size_t true_frames; /* zero where the verdict says all: exact, wrong or misled */
};

struct failure {
    size_t count;
    char *description; /* of the first */
};

struct judge {
    struct trace *trace;
    bool from_chain;
    struct binary_set *binaries;
    struct address_space *space;
    struct sample_unwinder *unwinder;
    ARRAY(struct traced_file) modules;

    place_array truth; /* innermost first */
    uint64_t start_up_address;
    struct table steps_by_module; /* by its start */
    ARRAY(struct run) runs;
    ARRAY(struct failure) failures;
    struct table failure_numbers; /* by place and verdict; from one */
};

const struct traced_file *judge_module_at(const struct judge *judge, uint64_t address)
{
    for (size_t i = 0; i < judge->modules.count; i++)
        if (judge->modules.items[i].start <= address && address < judge->modules.items[i].end)
            return &judge->modules.items[i];
    return NULL;
}

/* Maps the segments as a loader does. */
static void map_image(struct judge *judge, const struct elf_image *image, struct traced_file module)
{
    const bool is_vdso = module.path[0] == '[';
    struct binary *binary = binary_set_intern(
        judge->binaries, &(struct binary_identity){.kind = is_vdso ? BINARY_VDSO : BINARY_FILE,
                                                   .path = module.path,
                                                   .build_id = image->build_id,
                                                   .is_32_bit = !image->is_64_bit});
    module.bias = module.start - elf_find_segment(image, PT_LOAD)->address / PAGE_SIZE * PAGE_SIZE;
    module.entry = (module.bias + image->entry) & judge->trace->machine->code_mask;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;
        const uint64_t start = module.bias + segment->address, slack = start % PAGE_SIZE;
        module.end = (start + segment->file_size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
        address_space_map(&judge->space, &(struct mapping){start - slack, module.end, segment->offset - slack,
                                                           binary, .is_executable = true});
    }
    array_push(&judge->modules, module);
}

static bool map_modules(struct judge *judge, struct error *error)
{
    const struct span vdso = buffer_span(&judge->trace->vdso);
    binary_set_describe_target(judge->binaries, &(struct target){.arch = judge->trace->machine->arch});
    if (vdso.size)
        binary_set_embed(judge->binaries, EMBEDDED_VDSO, vdso);
    array_for_each (traced, &judge->trace->modules) {
        const char *path = traced->path;
        struct elf_image *image =
            path[0] == '[' ? elf_image_from_bytes(path, vdso, error) : elf_image_open(NULL, path, error);
        if (!image)
            return false;
        map_image(judge, image, (struct traced_file){.path = path, .start = traced->start});
        elf_image_close(image);
    }
    return true;
}

void judge_map_signal_page(struct judge *judge, uint64_t pc)
{
    const uint64_t start = pc / PAGE_SIZE * PAGE_SIZE;
    struct binary *binary = binary_set_intern(
        judge->binaries, &(struct binary_identity){.kind = BINARY_SIGPAGE, .path = "[sigpage]"});
    address_space_map(&judge->space,
                      &(struct mapping){start, start + PAGE_SIZE, 0, binary, .is_executable = true});
    array_push(&judge->modules, (struct traced_file){"[sigpage]", start, start + PAGE_SIZE, .bias = start});
}

/* What the kernel's perf_callchain_user() would record. Returns the number of entries. */
static size_t walk_like_the_kernel(const struct trace *trace, uint64_t *chain)
{
    const struct traced_machine *machine = trace->machine;
    const bool is_arm = machine->arch == ARCH_ARM, is_riscv = machine->arch == ARCH_RISCV64,
               is_x86 = machine->lr < 0;
    const uint64_t below = is_arm ? 12 : is_riscv ? 16 : 0, apart = is_arm ? 8 : machine->word_size;
    size_t count = 0;
    chain[count++] = PERF_CONTEXT_USER;
    chain[count++] = trace->step.registers[machine->pc];
    for (uint64_t fp = trace->step.registers[machine->fp], next, address; count <= MAX_CHAIN; fp = next) {
        if ((!is_x86 && fp % machine->word_size) || !trace_read_word(trace, fp - below, &next) ||
            !trace_read_word(trace, fp - below + apart, &address))
            break;
        if (is_riscv && count == 2 && trace->step.registers[machine->lr])
            address = trace->step.registers[machine->lr];
        if (is_riscv && !address)
            break;
        chain[count++] = is_arm ? address : address & machine->code_mask;
        if (!is_x86 && !is_riscv && next <= fp)
            break;
    }
    return count;
}

static void unwind_step(const struct judge *judge, struct unwound *result)
{
    const struct trace *trace = judge->trace;
    const struct traced_machine *machine = trace->machine;
    uint64_t registers[TRACE_REGISTERS], chain[MAX_CHAIN + 1];
    struct event event = {.name = "step", .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN};
    struct sample sample = {
        .event = &event, .misc = PERF_RECORD_MISC_USER, .ip = trace->step.registers[machine->pc]};
    if (judge->from_chain) {
        event.user_register_mask =
            machine->lr < 0 || machine->arch == ARCH_RISCV64 ? 0 : UINT64_C(1) << machine->lr;
        event.max_chain_length = MAX_CHAIN;
        sample.chain =
            (struct span){(const uint8_t *)chain, walk_like_the_kernel(trace, chain) * sizeof *chain};
    } else {
        event.sample_type |= PERF_SAMPLE_STACK_USER;
        event.user_register_mask = machine->sampled_registers;
        event.excludes_user_chain = true;
        sample.user_stack_room = event.user_stack_size = TRACE_STACK_SIZE;
        sample.user_stack = trace_stack_from(trace, trace->step.registers[machine->sp]);
    }

    size_t count = 0;
    for (unsigned i = 0; i < TRACE_REGISTERS; i++)
        if (event.user_register_mask >> i & 1)
            registers[count++] = trace->step.registers[i];
    if (count) {
        event.sample_type |= PERF_SAMPLE_REGS_USER;
        sample.register_abi = machine->word_size == 4 ? REGISTER_ABI_32 : REGISTER_ABI_64;
        sample.user_registers = (struct span){(const uint8_t *)registers, count * sizeof *registers};
    }
    const struct unwind_request request = {.sample = &sample,
                                           .kernel_arch = machine->arch,
                                           .user_space = judge->space,
                                           .max_stack = DEFAULT_MAX_STACK};
    unwind_sample(judge->unwinder, &request, result);
}

/* With an `escape`, it is as if the function in which that lands had called the escaping one: from the
 * landing itself, or else from the call at which it is waiting. */
static void set_truth(struct judge *judge, const place_array *callers, const struct escape *escape,
                      bool from_landing)
{
    const struct trace *trace = judge->trace;
    judge->truth.count = 0;
    array_push(&judge->truth,
               (struct place){trace->step.registers[trace->machine->pc], .kind = SHADOW_INTERRUPTED});
    for (size_t i = callers->count; i > (escape ? escape->depth_before : 0);)
        array_push(&judge->truth, callers->items[--i]);
    for (size_t i = escape ? escape->callers.count : 0; i--;) {
        struct place place = escape->callers.items[i];
        if (from_landing && i + 1 == escape->callers.count)
            place.address = escape->landing;
        array_push(&judge->truth, place);
    }
}

/* A trampoline is neither called nor interrupted, so either kind of frame will do for it. */
static bool is_frame(const struct judge *judge, const struct frame *frame, const struct place *place)
{
    const uint64_t thumb_bit = judge->trace->machine->arch == ARCH_ARM;
    return (frame->address & ~thumb_bit) == place->address &&
           (place->kind == SHADOW_TRAMPOLINE ||
            (frame->kind == FRAME_INTERRUPTED) == (place->kind == SHADOW_INTERRUPTED));
}

/* A chain is complete when it reaches the function that calls main. libc's __libc_start_main and _start lie
 * beyond that, and are in no chain unless libc has frame records. A coroutine is complete without its
 * sentinel. */
static bool is_at_root(const struct judge *judge, size_t depth)
{
    return depth == judge->truth.count ||
           (depth + 1 == judge->truth.count && judge->truth.items[depth].kind == SHADOW_SENTINEL) ||
           (judge->from_chain && depth + START_UP_DEPTH == judge->truth.count &&
            judge->truth.items[depth].address == judge->start_up_address);
}

/* Whether the first `depth` frames are all that the present stack knows of. A signal's frame has the address
 * at which it interrupted. */
static bool reaches_switch(const struct judge *judge, size_t depth)
{
    for (size_t i = 0; i < judge->truth.count; i++)
        if (judge->truth.items[i].is_across_switch)
            return depth >= i + (judge->truth.items[i].kind == SHADOW_INTERRUPTED);
    return false;
}

/* The verdict on the frames from `index` on, against the truth from `depth` on. */
static enum verdict compare(const struct judge *judge, const struct unwound *result, size_t index,
                            size_t depth)
{
    for (; index < result->count && result->frames[index].kind != FRAME_GAP; index++, depth++)
        if (depth == judge->truth.count ||
            !is_frame(judge, &result->frames[index], &judge->truth.items[depth]))
            return WRONG;
    if (index == result->count)
        return result->end != END_ROOT ? SHORT : is_at_root(judge, depth) ? EXACT : WRONG;

    enum verdict best = WRONG;
    for (; depth <= judge->truth.count && best > GAPPED; depth++) {
        const enum verdict rest = compare(judge, result, index + 1, depth);
        best = MIN(best, MAX(rest, GAPPED));
    }
    return best;
}

static void describe_address(const struct judge *judge, uint64_t address, struct buffer *text)
{
    const struct traced_file *module = judge_module_at(judge, address);
    buffer_printf(text, "\"%s\", %" PRIu64, module ? module->path : "",
                  address - (module ? module->bias : 0));
}

static char *describe_failure(const struct judge *judge, const struct unwound *result, enum verdict verdict,
                              size_t agreed)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "\"verdict\": \"%s\", \"agreed\": %zu, \"end\": %d, \"is_thumb\": %d, \"registers\": [",
                  verdict_names[verdict], agreed, result->end, judge->trace->step.is_thumb);
    for (size_t i = 0; i < TRACE_REGISTERS; i++)
        buffer_printf(&text, "%s%" PRIu64, i ? ", " : "", judge->trace->step.registers[i]);
    buffer_append_string(&text, "], \"truth\": [");
    for (size_t i = 0; i < judge->truth.count; i++) {
        buffer_append_string(&text, i ? ", [" : "[");
        describe_address(judge, judge->truth.items[i].address, &text);
        buffer_printf(&text, ", %d]", judge->truth.items[i].kind);
    }
    buffer_append_string(&text, "], \"frames\": [");
    for (size_t i = 0; i < result->count; i++) {
        buffer_append_string(&text, i ? ", [" : "[");
        describe_address(judge, result->frames[i].address, &text);
        buffer_printf(&text, ", %d, \"%s\"]", result->frames[i].kind, via_name(result->frames[i].via));
    }
    buffer_append_char(&text, ']');
    char *description = copy_string(buffer_string(&text));
    buffer_deinit(&text);
    return description;
}

/* Failures are told apart by the last frame that was still right. */
static void note_failure(struct judge *judge, const struct unwound *result, enum verdict verdict)
{
    size_t agreed = 0;
    while (agreed < MIN(result->count, judge->truth.count) && result->frames[agreed].kind != FRAME_GAP &&
           is_frame(judge, &result->frames[agreed], &judge->truth.items[agreed]))
        agreed++;
    const uint64_t key = judge->truth.items[agreed ? agreed - 1 : 0].address * VERDICT_COUNT + verdict;
    if (!table_get(&judge->failure_numbers, key)) {
        array_push(&judge->failures, (struct failure){0, describe_failure(judge, result, verdict, agreed)});
        table_put(&judge->failure_numbers, key, judge->failures.count);
    }
    judge->failures.items[table_get(&judge->failure_numbers, key) - 1].count++;
}

static void note_outcome(struct judge *judge, const struct unwound *result, enum verdict verdict)
{
    size_t true_frames = 0;
    if (verdict != EXACT && verdict != WRONG && verdict != MISLED)
        for (size_t i = 0; i < result->count; i++)
            true_frames += result->frames[i].kind != FRAME_GAP;
    const size_t last = judge->runs.count - 1;
    if (judge->runs.count && judge->runs.items[last].verdict == verdict &&
        judge->runs.items[last].true_frames == true_frames)
        judge->runs.items[last].length++;
    else
        array_push(&judge->runs, (struct run){1, verdict, true_frames});
}

static enum verdict judge_result(struct judge *judge, const struct unwound *result,
                                 const place_array *callers, const struct escape *escape)
{
    set_truth(judge, callers, NULL, false);
    enum verdict verdict = result->count ? compare(judge, result, 0, 0) : WRONG;
    if (verdict == SHORT && !result->has_gap && result->end == END_STACK_SWITCH &&
        reaches_switch(judge, result->count))
        return SWITCHED;
    if (verdict == EXACT)
        return EXACT;
    if (!escape) {
        const struct moment now = moment_of(judge->trace);
        const bool is_lost = verdict == SHORT && !result->has_gap && result->count < judge->truth.count &&
                             judge->truth.items[result->count].kind != SHADOW_SENTINEL &&
                             !judge->truth.items[result->count].is_across_switch &&
                             !shadow_address_survives(&now, judge->truth.items[result->count].address);
        return is_lost ? LOST : verdict;
    }
    for (int from_landing = 0; escape->landing && from_landing < 2; from_landing++) {
        set_truth(judge, callers, escape, from_landing);
        const enum verdict other = compare(judge, result, 0, 0);
        verdict = MIN(verdict, other);
    }
    return verdict == EXACT ? EXACT : verdict == WRONG ? MISLED : ESCAPING;
}

void judge_step(struct judge *judge, const place_array *callers, const struct escape *escape)
{
    struct unwound result;
    unwind_step(judge, &result);
    const enum verdict verdict = judge_result(judge, &result, callers, escape);
    note_outcome(judge, &result, verdict);
    if (verdict != EXACT)
        note_failure(judge, &result, verdict);
    const struct traced_file *module = judge_module_at(judge, judge->truth.items[0].address);
    if (module)
        table_put(&judge->steps_by_module, module->start,
                  table_get(&judge->steps_by_module, module->start) + 1);
}

void judge_print(const struct judge *judge, size_t escape_count)
{
    array_for_each (failure, &judge->failures)
        printf("{\"count\": %zu, %s}\n", failure->count, failure->description);
    printf("{\"steps_by_module\": [");
    array_for_each (module, &judge->modules)
        printf("%s[\"%s\", %" PRIu64 "]", module == judge->modules.items ? "" : ", ", module->path,
               (uint64_t)table_get(&judge->steps_by_module, module->start));
    printf("], \"escapes\": %zu, \"outcomes\": \"", escape_count);
    array_for_each (run, &judge->runs)
        printf("%zu%c%zu ", run->length, verdict_letters[run->verdict], run->true_frames);
    puts("\"}");
}

void judge_set_start_up_address(struct judge *judge, uint64_t address)
{
    judge->start_up_address = address;
}

void judge_destroy(struct judge *judge)
{
    array_for_each (failure, &judge->failures)
        free(failure->description);
    array_deinit(&judge->failures);
    array_deinit(&judge->runs);
    array_deinit(&judge->truth);
    array_deinit(&judge->modules);
    table_deinit(&judge->failure_numbers);
    sample_unwinder_destroy(judge->unwinder);
    address_space_release(judge->space);
    binary_set_destroy(judge->binaries);
    trace_destroy(judge->trace);
    table_deinit(&judge->steps_by_module);
    free(judge);
}

struct judge *judge_create(struct trace *trace, bool from_chain, struct error *error)
{
    static const struct search_options options = {0};
    struct judge *judge = allocate(1, sizeof *judge);
    judge->trace = trace;
    judge->from_chain = from_chain;
    judge->binaries = binary_set_create(&options, NULL, error);
    judge->unwinder = sample_unwinder_create();
    if (map_modules(judge, error))
        return judge;
    judge_destroy(judge);
    return NULL;
}
