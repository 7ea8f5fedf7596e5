#include "profile/diagnosis.h"

#include "base/file.h"
#include "store/names.h"
#include "store/rows.h"
#include "unwind/architecture.h"
#include "unwind/tables/tables.h"

/* Samples that agree in all this and in their stack are judged together. */
struct case_key {
    struct binary *blamed;
    const char *comm;
    bool lacks_link_register, lacks_snapshot;
    bool is_poor_look;
};

/* The last case that was counted for a finding or a binary, plus one: each counts once, however deep its
 * stack. */
struct stamps {
    size_t any, in_full;
};

struct examination {
    struct interner case_keys;
    struct row_table cases; /* with the number of a key in place of a thread */
    struct snapshot_estimator estimator;

    struct diagnosis diagnosis;
    struct table finding_numbers; /* plus one */
    ARRAY(struct stamps) finding_stamps, binary_stamps;
    ARRAY(uint8_t) runtimes; /* by the index of an anonymous binary */
    struct table languages;  /* for language_remembered() */
    const struct resolver *resolver;
    struct names *names;
    size_t stamp;     /* of the case at hand */
    uint64_t samples; /* likewise */
    uint32_t stack;   /* likewise */
};

struct examination *examination_create(void)
{
    return allocate(1, sizeof(struct examination));
}

void examination_destroy(struct examination *examination)
{
    interner_deinit(&examination->case_keys);
    row_table_deinit(&examination->cases);
    snapshot_estimator_deinit(&examination->estimator);
    array_for_each (finding, &examination->diagnosis.findings)
        free(finding->example.last_function);
    table_deinit(&examination->languages);
    array_deinit(&examination->diagnosis.findings);
    array_deinit(&examination->diagnosis.binaries);
    table_deinit(&examination->finding_numbers);
    array_deinit(&examination->finding_stamps);
    array_deinit(&examination->binary_stamps);
    array_deinit(&examination->runtimes);
    free(examination);
}

static void count_frames(struct diagnosis *diagnosis, const struct unwound *unwound)
{
    const struct frame *frames = unwound->frames;
    for (size_t i = 0, count = unwound->count; i < count; i++)
        if (frames[i].kind != FRAME_GAP)
            diagnosis->frames_via[frames[i].via]++;
}

static bool is_poor_look(const struct resolved_sample *sample)
{
    return sample->sample->event->wait_role == WAIT_ROLE_LOOK &&
           (!sample->sample->ip || sample->unwound->has_gap || sample->unwound->end == END_NO_RULE);
}

void examination_add(struct examination *examination, const struct resolved_sample *sample)
{
    struct examination *self = examination;
    struct case_key key;
    memset(&key, 0, sizeof key);
    key.blamed = binary_of(sample->unwound->blamed);
    key.comm = sample->task->comm;
    key.lacks_link_register = sample->unwound->lacks_link_register;
    key.is_poor_look = is_poor_look(sample);
    key.lacks_snapshot = sample->unwound->lacks_snapshot;
    const uint32_t row =
        row_table_find(&self->cases, intern(&self->case_keys, &key, sizeof key), sample->stack);
    self->cases.rows.items[row].samples++;
    if (sample->unwound->frames || !sample->unwound->count) {
        count_frames(&self->diagnosis, sample->unwound);
        snapshot_estimator_add(&self->estimator, sample);
    }
    if (sample->unwound->end == END_KERNEL_LIMIT)
        self->diagnosis.chain_limit = sample->sample->event->max_chain_length;
}

/* A process's runtime shows in the files that it was the first to map, or in its parent's, or else in the
 * names of its threads.
 */
static void identify_runtimes(struct examination *self)
{
    const struct binary_set *set = resolver_binaries(self->resolver);
    struct table by_pid = {0};
    for (size_t i = 0; i < binary_set_count(set); i++) {
        const struct binary_identity *recorded = &binary_set_at(set, i)->recorded;
        const uint8_t runtime =
            recorded->kind == BINARY_FILE ? jit_runtime_named(path_name(recorded->path)) : 0;
        if (runtime)
            table_put(&by_pid, (uint32_t)recorded->pid, runtime);
    }
    array_extend(&self->runtimes, binary_set_count(set));
    for (size_t i = 0; i < binary_set_count(set); i++) {
        const struct binary_identity *recorded = &binary_set_at(set, i)->recorded;
        const uint8_t own = (uint8_t)table_get(&by_pid, (uint32_t)recorded->pid);
        self->runtimes.items[i] =
            own || !recorded->parent ? own : self->runtimes.items[recorded->parent->module.index];
    }
    table_deinit(&by_pid);
}

static struct finding *finding_of(struct examination *self, enum problem problem, struct binary *binary)
{
    const bool is_generated = binary && binary->recorded.kind == BINARY_ANONYMOUS;
    const uint8_t runtime = is_generated ? self->runtimes.items[binary->module.index] : 0;
    const uint64_t subject = is_generated ? runtime : binary ? (uint64_t)binary->module.index + 1 : 0;
    const uint64_t key = subject * PROBLEM_COUNT + problem;
    if (!table_get(&self->finding_numbers, key)) {
        array_push(
            &self->diagnosis.findings,
            (struct finding){.problem = problem, .runtime = jit_runtime_at(runtime), .binary = binary});
        array_push(&self->finding_stamps, (struct stamps){0});
        table_put(&self->finding_numbers, key, self->diagnosis.findings.count);
    }
    return &self->diagnosis.findings.items[table_get(&self->finding_numbers, key) - 1];
}

/* `part` is 1 or, for an unnamed caller, that frame's part of the stack. Whole costs must come first. */
static void charge(struct examination *self, enum problem problem, struct binary *binary, double part)
{
    struct finding *finding = finding_of(self, problem, binary);
    struct stamps *stamps = &self->finding_stamps.items[finding - self->diagnosis.findings.items];
    finding->samples += stamps->any != self->stamp ? self->samples : 0;
    finding->cost += stamps->in_full != self->stamp ? part * (double)self->samples : 0;
    if (self->samples > finding->example.samples)
        finding->example = (struct example){.samples = self->samples, .stack = self->stack};
    stamps->any = self->stamp;
    stamps->in_full = part >= 1 ? self->stamp : stamps->in_full;
}

static bool lacks_file(struct binary *binary)
{
    const enum binary_kind kind = binary->recorded.kind;
    return (kind == BINARY_FILE || kind == BINARY_VDSO) && !binary_code(binary);
}

static void charge_missing(struct examination *self, struct binary *binary, double part)
{
    charge(self, binary_state(binary) == BINARY_MISMATCH ? PROBLEM_MISMATCH : PROBLEM_MISSING, binary, part);
}

/* Whatever went wrong in `binary`, the want of its file is the first thing to mend. */
static void blame(struct examination *self, enum problem problem, struct binary *binary)
{
    if (!binary)
        charge(self, PROBLEM_UNMAPPED, NULL, 1);
    else if (binary->recorded.kind == BINARY_ANONYMOUS)
        charge(self, PROBLEM_GENERATED_FRAMES, binary, 1);
    else if (binary->module.kind == MODULE_UPROBES)
        charge(self, PROBLEM_URETPROBE, NULL, 1);
    else if (lacks_file(binary))
        charge_missing(self, binary, 1);
    else
        charge(self, problem, binary, 1);
}

/* The outermost that is no gap. */
static uint32_t last_place(const struct examination *self, struct stack stack)
{
    const uint32_t last = stack_place(stack, stack.depth - 1);
    const bool is_gap = stacks_get_place(resolver_stacks(self->resolver), last).kind == FRAME_GAP;
    return is_gap && stack.depth > 1 ? stack_place(stack, stack.depth - 2) : last;
}

static bool has_table(struct place place)
{
    struct table_entry entry;
    uint64_t address;
    return module_code(module_of(place.binary)) &&
           binary_offset_to_address(place.binary, frame_blamed_offset(place.offset, place.kind), &address) &&
           tables_find(module_of(place.binary), address, &entry, NULL);
}

static bool is_of_other_architecture(const struct examination *self, struct stack stack)
{
    for (uint32_t i = 0; i < stack.depth; i++) {
        struct binary *binary =
            stacks_get_place(resolver_stacks(self->resolver), stack_place(stack, i)).binary;
        const struct elf_image *code = binary ? module_code(module_of(binary)) : NULL;
        if (code)
            return !architecture_of_image(code);
    }
    return false;
}

/* What the last frame adds to the unwinder's reason. Finished chains keep a reason, but blame no binary. */
static void blame_end(struct examination *self, enum problem problem, struct stack stack,
                      struct binary *blamed)
{
    const struct place last = stack.depth
                                  ? stacks_get_place(resolver_stacks(self->resolver), last_place(self, stack))
                                  : (struct place){0};
    if (!blamed && is_of_other_architecture(self, stack)) {
        charge(self, PROBLEM_ARCHITECTURE, NULL, 1);
        return;
    }
    if (!blamed && !last.in_kernel)
        blamed = last.binary;
    const bool lacks_table = blamed && blamed == last.binary && !has_table(last);
    blame(self, problem == PROBLEM_NO_RULE && !lacks_table ? PROBLEM_BAD_MEMORY : problem, blamed);
}

static void judge_end(struct examination *self, struct stack stack, struct binary *blamed)
{
    static const struct {
        enum problem problem;
        bool is_of_binary;
    } causes[END_COUNT] = {
        [END_TRUNCATED] = {PROBLEM_TRUNCATED, false},
        [END_BINARY_MISSING] = {PROBLEM_NO_RULE, true},
        [END_BUILD_ID_MISMATCH] = {PROBLEM_NO_RULE, true},
        [END_NO_RULE] = {PROBLEM_NO_RULE, true},
        [END_BAD_MEMORY] = {PROBLEM_BAD_MEMORY, true},
        [END_BROKEN_CHAIN] = {PROBLEM_NO_FRAME_POINTERS, true},
        [END_FRAME_LAYOUT] = {PROBLEM_FRAME_LAYOUT, false},
        [END_DEPTH_LIMIT] = {PROBLEM_DEPTH_LIMIT, false},
        [END_KERNEL_LIMIT] = {PROBLEM_KERNEL_LIMIT, false},
        [END_LBR] = {PROBLEM_LBR, false},
        [END_NOT_RECORDED] = {PROBLEM_NOT_RECORDED, false},
        [END_STACK_SWITCH] = {PROBLEM_STACK_SWITCH, true},
        [END_UNTOUCHED_PAGE] = {PROBLEM_UNTOUCHED_PAGE, true},
    };
    const enum stack_end end = stack.end;
    if (causes[end].is_of_binary)
        blame_end(self, causes[end].problem, stack, blamed);
    else if (end != END_ROOT)
        charge(self, causes[end].problem, NULL, 1);
}

/* The recorder could not read a file that this host has. */
static bool was_missing_only_then(struct stack stack, struct binary *blamed)
{
    return stack.end == END_BINARY_MISSING && blamed && !lacks_file(blamed);
}

/* Its outermost frames are a trampoline, the interrupted function, and perhaps the caller from its lr. */
static bool ends_above_signal(const struct examination *self, struct stack stack)
{
    const struct stacks *stacks = resolver_stacks(self->resolver);
    for (uint32_t i = stack.depth; i > 1 && i + 2 > stack.depth; i--) {
        const struct place outer = stacks_get_place(stacks, stack_place(stack, i - 1)),
                           inner = stacks_get_place(stacks, stack_place(stack, i - 2));
        if (outer.kind == FRAME_INTERRUPTED && inner.kind == FRAME_INTERRUPTED && !inner.in_kernel)
            return true;
    }
    return false;
}

/* A gap follows the function that had no frame record at the time. */
static void judge_gaps(struct examination *self, const struct case_key *key, struct stack stack)
{
    const struct stacks *stacks = resolver_stacks(self->resolver);
    if (key->lacks_link_register)
        charge(self, PROBLEM_NO_LINK_REGISTER, NULL, 1);
    for (uint32_t i = 1; i < stack.depth; i++) {
        if (stacks_get_place(stacks, stack_place(stack, i)).kind != FRAME_GAP)
            continue;
        const struct place callee = stacks_get_place(stacks, stack_place(stack, i - 1));
        if (callee.kind != FRAME_INTERRUPTED)
            blame(self, PROBLEM_NO_FRAME_POINTERS, callee.binary);
        else if (!key->lacks_link_register)
            blame(self, PROBLEM_LEAF_GAP, callee.binary);
    }
}

static void charge_unnamed(struct examination *self, struct binary *binary, double part)
{
    const enum binary_kind kind = binary->recorded.kind;
    if (kind == BINARY_KERNEL || kind == BINARY_MODULE)
        charge(self, PROBLEM_KERNEL_NAMES, NULL, part);
    else if (kind == BINARY_ANONYMOUS)
        charge(self, PROBLEM_GENERATED_NAMES, binary, part);
    else if (lacks_file(binary))
        charge_missing(self, binary, part);
    else if (kind == BINARY_FILE) /* nobody can supply more names for the kernel's pages in a process */
        charge(self, PROBLEM_STRIPPED, binary, part);
}

static void count_use(struct examination *self, struct binary *binary, bool has_name)
{
    struct binary_use *use = &self->diagnosis.binaries.items[binary->module.index];
    struct stamps *stamps = &self->binary_stamps.items[binary->module.index];
    use->binary = binary;
    use->samples += stamps->any != self->stamp ? self->samples : 0;
    stamps->any = self->stamp;
    if (!has_name) {
        use->unnamed_samples += stamps->in_full != self->stamp ? self->samples : 0;
        stamps->in_full = self->stamp;
    }
}

static void judge_names(struct examination *self, struct stack stack)
{
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct place place = stacks_get_place(resolver_stacks(self->resolver), stack_place(stack, i));
        const double part = i ? 1.0 / stack.depth : 1;
        if (!place.binary) {
            if (place.kind != FRAME_GAP)
                charge(self, PROBLEM_UNMAPPED, NULL, part);
            continue;
        }
        const uint32_t frame = names_of_place(self->names, stack_place(stack, i))->frames.items[0];
        const bool has_name = names_frame(self->names, frame)->has_name;
        count_use(self, place.binary, has_name);
        if (!has_name)
            charge_unnamed(self, place.binary, part);
    }
}

static void learn_runtime(struct examination *self, const struct row *row)
{
    const struct case_key *key = interned(&self->case_keys, row->thread);
    const struct stacks *stacks = resolver_stacks(self->resolver);
    const struct stack stack = stacks_get(stacks, row->stack);
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct binary *binary = stacks_get_place(stacks, stack_place(stack, i)).binary;
        if (binary && binary->recorded.kind == BINARY_ANONYMOUS &&
            !self->runtimes.items[binary->module.index])
            self->runtimes.items[binary->module.index] = jit_runtime_named(key->comm);
    }
}

static void describe_example(struct examination *self, struct example *example)
{
    const struct stack stack = stacks_get(resolver_stacks(self->resolver), example->stack);
    example->arch = resolver_summary(self->resolver)->arch;
    for (uint32_t i = 0; i < stack.depth; i++) {
        struct binary *binary =
            stacks_get_place(resolver_stacks(self->resolver), stack_place(stack, i)).binary;
        if (!binary || binary->recorded.kind != BINARY_FILE || !binary_code(binary))
            continue;
        example->arch = binary_code(binary)->arch;
        if (example->language == LANGUAGE_C)
            example->language = language_remembered(&self->languages, binary);
    }
    if (stack.depth) {
        const struct frame_numbers frames = names_of_place(self->names, last_place(self, stack))->frames;
        example->last_function =
            copy_string(names_frame(self->names, frames.items[frames.count - 1])->function);
    }
}

static uint32_t index_of(const struct binary *binary)
{
    return binary ? binary->module.index : 0;
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    return first->cost != second->cost         ? COMPARE(second->cost, first->cost)
           : first->problem != second->problem ? COMPARE(first->problem, second->problem)
                                               : COMPARE(index_of(first->binary), index_of(second->binary));
}

static int compare_uses(const void *a, const void *b)
{
    const struct binary_use *first = a, *second = b;
    return first->samples != second->samples ? COMPARE(second->samples, first->samples)
                                             : COMPARE(index_of(first->binary), index_of(second->binary));
}

static void put_in_order(struct diagnosis *diagnosis)
{
    array_sort(&diagnosis->findings, compare_findings);
    array_sort(&diagnosis->binaries, compare_uses);
    while (diagnosis->binaries.count && !diagnosis->binaries.items[diagnosis->binaries.count - 1].samples)
        diagnosis->binaries.count--;
    array_for_each (use, &diagnosis->binaries)
        binary_debug_file(use->binary); /* so that its trails are whole */
}

const struct diagnosis *examination_conclude(struct examination *examination, const struct resolver *resolver,
                                             struct warnings *warnings)
{
    struct examination *self = examination;
    self->resolver = resolver;
    self->names = names_create(resolver, &(struct symbol_options){0}, warnings);
    array_extend(&self->diagnosis.binaries, binary_set_count(resolver_binaries(resolver)));
    array_extend(&self->binary_stamps, self->diagnosis.binaries.count);
    identify_runtimes(self);
    array_for_each (row, &self->cases.rows)
        learn_runtime(self, row);

    array_for_each (row, &self->cases.rows) {
        const struct case_key *key = interned(&self->case_keys, row->thread);
        const struct stack stack = stacks_get(resolver_stacks(resolver), row->stack);
        self->stamp++;
        self->samples = row->samples;
        self->stack = row->stack;
        if (key->is_poor_look) {
            charge(self, PROBLEM_LOOK, NULL, 1);
            continue;
        }
        if (key->lacks_snapshot)
            charge(self, PROBLEM_SNAPSHOT_NOT_KEPT, NULL, stack.end == END_ROOT ? 1.0 / stack.depth : 1);
        if (stack.end == END_STACK_SWITCH && ends_above_signal(self, stack))
            charge(self, PROBLEM_SIGNAL_STACK, NULL, 1);
        else if (!key->lacks_snapshot || !was_missing_only_then(stack, key->blamed))
            judge_end(self, stack, key->blamed);
        judge_gaps(self, key, stack);
        judge_names(self, stack);
    }
    array_for_each (finding, &self->diagnosis.findings)
        describe_example(self, &finding->example);
    names_destroy(self->names);

    self->stamp++;
    self->samples = resolver_summary(resolver)->lost;
    if (self->samples)
        charge(self, PROBLEM_LOST, NULL, 1);
    self->diagnosis.snapshots = snapshot_estimator_advise(&self->estimator);
    put_in_order(&self->diagnosis);
    return &self->diagnosis;
}
