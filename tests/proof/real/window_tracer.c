/* A plugin for qemu-user that keeps a shadow stack for each thread from its first instruction on, saves a
 * window of the run, and then ends the program. Within qemu that is a hundred times quicker than ptrace.
 *
 *     -singlestep -plugin
 * THIS,out=WINDOW,root=FOLDER,base=GUEST-BASE,first=STEP,length=STEPS,thread_stack=BYTES
 *
 * The guest's files are those in FOLDER. `thread_stack` is for runtimes that put a new thread's stack right
 * beside those of their coroutines, as Go does; else it is zero. With a length of zero, and without
 * -singlestep, it only writes how many instructions ran. Signals are not followed. */
#include "proof/real/qemu_plugin.h"
#include "support/window.h"

#include <elf.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    STACK_GRAIN = 2 * PAGE, /* a snapshot goes at least this far beyond the outermost frame, if memory does */
    CLONE_SLACK = 256,      /* a new thread may first pop its arguments */
    LEAP = 1024 * 1024,
    MARGIN = 100 * 1000, /* steps on each side of the window, for the escapes that cross its edges */
};

/* The start of QEMU 7's CPUARMState. Its CPUX86State and CPURISCVState start with the registers, in the order
 * of their encoding. */
struct arm_state {
    uint32_t r[16];
    uint64_t x[32], pc;
    uint32_t pstate;
    bool is_arm64, is_thumb;
};

struct instruction {
    uint64_t address;
    size_t size;
    uint8_t code[sizeof((struct step *)0)->code];
};

struct thread {
    uint16_t number;
    struct shadow_stack shadow;
    struct step step;
    uint64_t wanted_top, stack_top;
};

static struct {
    const char *out, *root;
    uint64_t base, first, length, thread_stack;

    pthread_mutex_t lock;
    bool is_forked;
    uint64_t step_count;
    uint16_t thread_count;
    suspended_stacks suspended;
    place_array callers;
    struct window window;
} tracer = {.lock = PTHREAD_MUTEX_INITIALIZER};

const int qemu_plugin_version = 1;

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "window tracer: %s\n", reason);
    _exit(1);
}

static bool read_guest(uint64_t address, void *bytes, size_t size)
{
    const struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)(tracer.base + address), size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static struct span guest_memory(uint64_t start, uint64_t end)
{
    return (struct span){(const uint8_t *)(uintptr_t)(tracer.base + start), end - start};
}

static void note_modules(struct trace *trace)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        give_up("cannot read /proc/self/maps");
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        char *rest, offset[17], magic[SELFMAG];
        struct trace_module module = {.start = strtoull(line, &rest, 16) - tracer.base};
        const char *last = trace->modules.count ? trace->modules.items[trace->modules.count - 1].path : "";
        if (sscanf(rest, "%*s %*s %16s %*s %*s %511[^\n]", offset, module.path) == 2 &&
            !strtoull(offset, NULL, 16) && strncmp(module.path, tracer.root, strlen(tracer.root)) == 0 &&
            strcmp(module.path, last) != 0 && read_guest(module.start, magic, SELFMAG) &&
            memcmp(magic, ELFMAG, SELFMAG) == 0)
            array_push(&trace->modules, module);
    }
    fclose(maps);
}

static void save_window(void)
{
    if (!window_save(&tracer.window, tracer.out))
        give_up("cannot write the window");
}

static void read_registers(const void *state, const struct instruction *instruction, struct step *step)
{
    static const uint8_t x86_numbers[] = {0,  2,  3,  1,  7,  6,  4,  5,
                                          16, 17, 18, 19, 20, 21, 22, 23}; /* perf's */
    const struct traced_machine *machine = tracer.window.trace->machine;
    const struct arm_state *arm = state;
    if (machine->arch == ARCH_X86_64) {
        for (size_t i = 0; i < COUNT_OF(x86_numbers); i++)
            step->registers[x86_numbers[i]] = ((const uint64_t *)state)[i];
    } else if (machine->arch == ARCH_I386) {
        for (size_t i = 0; i < COUNT_OF(x86_numbers) / 2; i++)
            step->registers[x86_numbers[i]] = ((const uint32_t *)state)[i];
    } else if (machine->arch == ARCH_RISCV64) {
        memcpy(step->registers, state, 32 * sizeof *step->registers);
    } else if (machine->arch == ARCH_ARM64) {
        memcpy(step->registers, arm->x, sizeof arm->x);
    } else {
        for (size_t i = 0; i < COUNT_OF(arm->r); i++)
            step->registers[i] = arm->r[i];
        step->is_thumb = arm->is_thumb;
        if (instruction->size == 2 && !step->is_thumb)
            give_up("this qemu keeps its registers elsewhere");
    }
    step->registers[machine->pc] = instruction->address;
    memcpy(step->code, instruction->code, sizeof step->code);
}

static uint64_t find_stack_top(struct thread *thread, uint64_t sp)
{
    const shadow_frame_array *frames = &thread->shadow.frames;
    uint64_t outermost = sp;
    for (size_t i = frames->count; i-- && !frames->items[i].switched_at;)
        outermost = MAX(outermost, frames->items[i].sp);
    const uint64_t wanted =
        MIN(outermost + 2 * STACK_GRAIN, sp + TRACE_STACK_SIZE) / STACK_GRAIN * STACK_GRAIN;
    if (wanted != thread->wanted_top) {
        thread->wanted_top = wanted;
        thread->stack_top = sp / PAGE * PAGE;
        for (char byte; thread->stack_top < wanted && read_guest(thread->stack_top, &byte, 1);)
            thread->stack_top += PAGE;
    }
    return MAX(thread->stack_top, sp);
}

static void add_to_window(struct thread *thread, struct moment now)
{
    now.memory_start = now.step->registers[now.machine->sp];
    now.memory = guest_memory(now.memory_start, find_stack_top(thread, now.memory_start));
    shadow_stack_callers(&thread->shadow, &tracer.callers);
    window_add(&tracer.window, &now, thread->number, &tracer.callers);
}

static void collect_escapes(struct thread *thread)
{
    array_for_each (escape, &thread->shadow.escapes) {
        if (escape->end <= tracer.first || escape->first >= tracer.first + tracer.length) {
            array_deinit(&escape->callers);
            continue;
        }
        escape->first = MAX(escape->first, tracer.first) - tracer.first;
        escape->end -= tracer.first;
        array_push(&tracer.window.escapes, (struct thread_escape){thread->number, *escape});
    }
    thread->shadow.escapes.count = 0;
}

static void start_thread(struct thread *thread, uint64_t sp)
{
    thread->number = ++tracer.thread_count;
    thread->shadow = (struct shadow_stack){.leap = LEAP, .suspended = &tracer.suspended};
    if (thread->number > 1 && tracer.thread_stack) {
        thread->shadow.own_bottom = sp - tracer.thread_stack;
        thread->shadow.own_top = sp + CLONE_SLACK;
    }
}

static void before_instruction(unsigned processor, void *instruction)
{
    (void)processor;
    /* This version of the interface shows no registers. But code that qemu generates for x86-64 keeps the
     * guest's state in rbp, and all of that is in memory between two blocks. */
    const void *state = *(void **)__builtin_frame_address(0);
    static _Thread_local struct thread *thread __attribute__((tls_model("initial-exec")));
    if (tracer.is_forked)
        return;
    if (!thread)
        thread = allocate(1, sizeof *thread);
    read_registers(state, instruction, &thread->step);
    const struct moment now = {tracer.window.trace->machine, &thread->step, .is_emulated = true,
                               .memory = guest_memory(0, INT64_MAX)};

    pthread_mutex_lock(&tracer.lock);
    if (!thread->number)
        start_thread(thread, thread->step.registers[now.machine->sp]);
    thread->shadow.step_count = tracer.step_count;
    thread->shadow.skips_watching = tracer.step_count + MARGIN < tracer.first;
    shadow_stack_advance(&thread->shadow, &now);
    collect_escapes(thread);
    if (tracer.step_count - tracer.first < tracer.length)
        add_to_window(thread, now);
    if (++tracer.step_count == tracer.first + tracer.length)
        note_modules(tracer.window.trace);
    if (tracer.step_count == tracer.first + tracer.length + MARGIN) {
        save_window();
        _exit(0);
    }
    pthread_mutex_unlock(&tracer.lock);
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *block)
{
    (void)id;
    const size_t count = qemu_plugin_tb_n_insns(block);
    if (!tracer.length) {
        qemu_plugin_register_vcpu_tb_exec_inline(block, QEMU_PLUGIN_INLINE_ADD_U64, &tracer.step_count,
                                                 count);
        return;
    }
    if (count != 1)
        give_up("qemu must be told to single-step");
    const struct qemu_plugin_insn *translated = qemu_plugin_tb_get_insn(block, 0);
    struct instruction *instruction = allocate(1, sizeof *instruction);
    instruction->address = qemu_plugin_insn_vaddr(translated);
    instruction->size = qemu_plugin_insn_size(translated);
    const size_t in_page = MIN(sizeof instruction->code, PAGE - instruction->address % PAGE);
    memcpy(instruction->code, guest_memory(instruction->address, instruction->address).data, in_page);
    if (in_page < sizeof instruction->code)
        read_guest(instruction->address, instruction->code, sizeof instruction->code);
    qemu_plugin_register_vcpu_tb_exec_cb(block, before_instruction, QEMU_PLUGIN_CB_R_REGS, instruction);
}

static void on_end(uint64_t id, void *data)
{
    (void)id;
    (void)data;
    if (tracer.is_forked)
        return;
    if (tracer.length)
        give_up("the program ended before the window did");
    FILE *file = fopen(tracer.out, "w");
    if (!file || fprintf(file, "%" PRIu64 "\n", tracer.step_count) < 0 || fclose(file) != 0)
        give_up("cannot write the count");
}

static void on_fork(void)
{
    tracer.is_forked = true;
}

static const char *option(int argc, char **argv, const char *name)
{
    const size_t length = strlen(name);
    for (int i = 0; i < argc; i++)
        if (strncmp(argv[i], name, length) == 0 && argv[i][length] == '=')
            return argv[i] + length + 1;
    give_up("an option is missing");
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
    const enum arch arch = arch_from_name(info->target_name);
    if (arch == ARCH_UNKNOWN)
        give_up("this architecture is not traced");
    tracer.out = copy_string(option(argc, argv, "out"));
    tracer.root = copy_string(option(argc, argv, "root"));
    tracer.base = strtoull(option(argc, argv, "base"), NULL, 0);
    tracer.first = strtoull(option(argc, argv, "first"), NULL, 0);
    tracer.length = strtoull(option(argc, argv, "length"), NULL, 0);
    tracer.thread_stack = strtoull(option(argc, argv, "thread_stack"), NULL, 0);
    tracer.window.trace = trace_create(arch);
    tracer.window.trace->is_emulated = true;
    pthread_atfork(NULL, NULL, on_fork);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_atexit_cb(id, on_end, NULL);
    return 0;
}
