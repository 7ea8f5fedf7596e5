/* Single-steps a program and saves its trace.
 *
 *     tracer_tool TRACE ARCHITECTURE native|GUEST-BASE all|late COMMAND...
 *
 * A native x86 program is stepped by ptrace. Otherwise COMMAND is qemu-user told to log the registers
 * before each instruction: ptrace holds qemu in the write() of each such entry, and the guest's memory is
 * read from GUEST-BASE on. That is far faster than qemu's gdb stub, which drops all translated code at each
 * stop.
 *
 * It prints a hash of the instructions in the order in which they ran, then the path of each module.
 *
 * With `late`, the program runs freely until it sends itself SIGURG. Once it has sent itself SIGUSR2, it gets
 * another every few hundred instructions, so that signals interrupt all kinds of code. */
#include "base/error.h"
#include "support/trace.h"

#include <elf.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    INTERRUPT_PERIOD = 211,
    MAX_STEPS = 5 * 1000 * 1000,
    PAGE = 4096,
    PAGES_ABOVE_FIRST_STEP = 3,
    STATUS_FORBIDDEN = 77,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
};

struct tracer {
    struct trace *trace;
    pid_t pid;
    uint64_t guest_base, code_hash;
    bool is_stepping, interrupts, has_signal;
    unsigned step_count, steps_since_signal;
    const char *open_module; /* the path of the module whose mappings are being read; else empty */
    uint8_t stack[TRACE_STACK_SIZE];
};

static bool read_host(const struct tracer *tracer, uint64_t address, void *bytes, size_t size)
{
    const struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(tracer->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool read_guest(const struct tracer *tracer, uint64_t address, void *bytes, size_t size)
{
    return read_host(tracer, tracer->guest_base + address, bytes, size);
}

static void note_module(struct tracer *tracer, const struct trace_module *module, size_t size,
                        bool is_executable)
{
    struct trace *trace = tracer->trace;
    const bool is_known = strcmp(tracer->open_module, module->path) == 0;
    if (!is_known || (trace->is_emulated && is_executable))
        tracer->open_module = "";
    /* The host never runs a guest's code, so this is a part of qemu, which may use the very same libc. */
    if (trace->is_emulated && is_executable) {
        trace->modules.count -= is_known;
        return;
    }
    Elf32_Ehdr header; /* the machine is in the same place in both classes */
    if (is_known || !read_guest(tracer, module->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        arch_from_elf_machine(header.e_machine) != trace->machine->arch)
        return;
    array_push(&trace->modules, *module);
    tracer->open_module = trace->modules.items[trace->modules.count - 1].path;
    if (strcmp(module->path, "[vdso]") == 0)
        read_guest(tracer, module->start, buffer_extend(&trace->vdso, size), size);
}

/* Notes the modules, and the end of the mapping around `sp` if that is not zero. */
static void read_maps(struct tracer *tracer, uint64_t sp)
{
    char *path = format_string("/proc/%d/maps", tracer->pid), line[1024];
    FILE *maps = fopen(path, "r");
    free(path);
    if (!maps)
        return;
    while (fgets(line, sizeof line, maps)) {
        char *rest, access[5];
        struct trace_module module = {.start = strtoull(line, &rest, 16) - tracer->guest_base};
        const uint64_t end = strtoull(rest + 1, &rest, 16) - tracer->guest_base;
        if (sp && module.start <= sp && sp < end) /* the kernel may have merged qemu's own memory into it */
            tracer->trace->stack_top = MIN(end, sp - sp % PAGE + PAGES_ABOVE_FIRST_STEP * PAGE);
        const int fields = sscanf(rest, "%4s %*s %*s %*s %511[^\n]", access, module.path);
        /* From 8.2 on, qemu copies a vDSO of its own into memory without a name. */
        const bool may_be_vdso = fields == 1 && tracer->trace->is_emulated && strcmp(access, "r--p") == 0;
        if (may_be_vdso)
            stpcpy(module.path, "[vdso]");
        if (!sp && (fields == 2 || may_be_vdso))
            note_module(tracer, &module, (size_t)(end - module.start), strchr(access, 'x'));
    }
    fclose(maps);
}

static bool read_native_step(const struct tracer *tracer, struct step *step)
{
    /* For each of perf's registers, its place in the kernel's user_regs_struct. */
    static const uint8_t places[] = {10, 5,  11, 12, 13, 14, 4, 19, 16, 18, 17, 20,
                                     23, 24, 25, 26, 9,  8,  7, 6,  3,  2,  1,  0};
    static const uint8_t i386_places[] = {6, 0, 1, 2, 3, 4, 5, 15, 12};
    union {
        uint64_t wide[27];
        uint32_t narrow[17];
    } registers;
    struct iovec vector = {&registers, sizeof registers};
    if (ptrace(PTRACE_GETREGSET, tracer->pid, (void *)NT_PRSTATUS, &vector) != 0)
        return false;
    const bool is_i386 = tracer->trace->machine->arch == ARCH_I386;
    for (size_t i = 0; i < (is_i386 ? COUNT_OF(i386_places) : COUNT_OF(places)); i++)
        step->registers[i] = is_i386 ? registers.narrow[i386_places[i]] : registers.wide[places[i]];
    return true;
}

/* False unless qemu is about to write "RAX=... R15=... RIP=... RFL=...", "PC=... X00=... SP=...", "R00=...
 * R15=... PSR=...", "EAX=... EIP=..." or " pc ... x0/zero ... x31/t6 ...". */
static bool read_emulated_step(const struct tracer *tracer, struct step *step)
{
    struct __ptrace_syscall_info call;
    static const char *const openings[] = {[ARCH_X86_64] = "RAX=",
                                           [ARCH_ARM64] = " PC=",
                                           [ARCH_ARM] = "R00=",
                                           [ARCH_RISCV64] = " pc ",
                                           [ARCH_I386] = "EAX="};
    char text[2048] = {0};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tracer->pid, (void *)sizeof call, &call) <= 0 ||
        call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.args[2] >= sizeof text ||
        !read_host(tracer, call.entry.args[1], text, (size_t)call.entry.args[2]))
        return false;
    const enum arch arch = tracer->trace->machine->arch;
    if (strncmp(text, openings[arch], 4) != 0)
        return false;

    uint64_t values[TRACE_REGISTERS] = {0};
    char *rest = text;
    for (size_t i = 0;
         i < TRACE_REGISTERS && (rest = strchr(rest + strspn(rest, " \n"), arch == ARCH_RISCV64 ? ' ' : '='));
         i++)
        values[i] = strtoull(rest + 1, &rest, 16);
    if (arch == ARCH_I386) {
        memcpy(step->registers, values, 9 * sizeof *values);
    } else if (arch == ARCH_RISCV64) {
        memcpy(step->registers, values + 1, 32 * sizeof *values);
        step->registers[0] = values[0];
    } else if (arch == ARCH_X86_64) {
        memcpy(step->registers, values, 8 * sizeof *values);
        memcpy(step->registers + 8, values + 16, 2 * sizeof *values);
        memcpy(step->registers + 16, values + 8, 8 * sizeof *values);
    } else if (arch == ARCH_ARM) {
        memcpy(step->registers, values, 16 * sizeof *values);
        step->is_thumb = values[16] & 0x20;
    } else {
        memcpy(step->registers, values + 1, 32 * sizeof *values);
        step->registers[32] = values[0];
    }
    return true;
}

static bool add_step(struct tracer *tracer, struct step *step, struct error *error)
{
    struct trace *trace = tracer->trace;
    const uint64_t pc = step->registers[trace->machine->pc], sp = step->registers[trace->machine->sp];
    if (!trace->stack_top)
        read_maps(tracer, sp);
    const uint64_t size = trace->stack_top - sp;
    if (size > TRACE_STACK_SIZE || !read_guest(tracer, sp, tracer->stack, (size_t)size))
        return fail(error, "cannot read the stack at %#" PRIx64, sp);
    for (size_t length = sizeof step->code; length && !read_guest(tracer, pc, step->code, length);)
        length--;
    step->enters_handler = tracer->has_signal;
    tracer->has_signal = false;
    tracer->code_hash = tracer->code_hash * UINT64_C(0x100000001b3) + step_code_word(step);
    trace_add(trace, step, (struct span){tracer->stack, (size_t)size});

    /* At a system call it would be open whether the signal came before or after. */
    if (tracer->interrupts && ++tracer->steps_since_signal >= INTERRUPT_PERIOD &&
        !step_is_system_call(trace->machine, step)) {
        tracer->steps_since_signal = 0;
        kill(tracer->pid, SIGUSR2);
    }
    return ++tracer->step_count < MAX_STEPS || fail(error, "the program does not end");
}

/* Returns the signal to pass on. */
static int note_signal(struct tracer *tracer, int number)
{
    if (number == SIGURG) {
        tracer->is_stepping = true;
        return 0;
    }
    tracer->interrupts |= number == SIGUSR2;
    tracer->has_signal = true;
    tracer->steps_since_signal = 0;
    return number;
}

static bool follow(struct tracer *tracer, struct error *error)
{
    const bool is_emulated = tracer->trace->is_emulated;
    const int options = PTRACE_O_EXITKILL | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
    ptrace(PTRACE_SETOPTIONS, tracer->pid, NULL, (void *)(intptr_t)options);
    for (int status = W_STOPCODE(SIGTRAP);;) {
        if (!WIFSTOPPED(status))
            return status == 0 || fail(error, "the program ended with wait status %#x", (unsigned)status);
        struct step step = {0};
        int passed = 0;
        if (status >> 16 == PTRACE_EVENT_EXIT)
            read_maps(tracer, 0);
        else if (WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SYSTEM_CALL_STOP)
            passed = note_signal(tracer, WSTOPSIG(status));
        else if (tracer->is_stepping &&
                 (is_emulated ? read_emulated_step : read_native_step)(tracer, &step) &&
                 !add_step(tracer, &step, error))
            return false;

        const enum __ptrace_request stepping = is_emulated ? PTRACE_SYSCALL : PTRACE_SINGLESTEP;
        if (ptrace(tracer->is_stepping ? stepping : PTRACE_CONT, tracer->pid, NULL,
                   (void *)(intptr_t)passed) != 0 ||
            waitpid(tracer->pid, &status, 0) < 0)
            return fail_errno(error, "cannot step");
    }
}

/* The two take turns, which is much cheaper on one processor. */
static void stay_on_this_processor(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)MAX(sched_getcpu(), 0), &set);
    sched_setaffinity(0, sizeof set, &set);
}

/* Leaves the command stopped before its first instruction, or exits. */
static pid_t start(char **command)
{
    const pid_t pid = fork();
    if (pid == 0) {
        personality(ADDR_NO_RANDOMIZE);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(STATUS_FORBIDDEN);
        execvpe(command[0], command, (char *[]){NULL});
        _exit(1);
    }
    int status = 0;
    if (pid > 0 && waitpid(pid, &status, 0) == pid && WIFSTOPPED(status))
        return pid;
    fprintf(stderr, "cannot run %s under ptrace\n", command[0]);
    exit(WEXITSTATUS(status) == STATUS_FORBIDDEN ? STATUS_FORBIDDEN : 1);
}

int main(int argc, char **argv)
{
    const enum arch arch = argc > 5 ? arch_from_name(argv[2]) : ARCH_UNKNOWN;
    if (arch == ARCH_UNKNOWN) {
        fputs("usage: tracer_tool TRACE ARCHITECTURE native|GUEST-BASE all|late COMMAND...\n", stderr);
        return 2;
    }
    stay_on_this_processor();
    const pid_t pid = start(argv + 5);
    struct tracer *tracer = allocate(1, sizeof *tracer);
    tracer->pid = pid;
    tracer->open_module = "";
    tracer->trace = trace_create(arch);
    tracer->guest_base = strtoull(argv[3], NULL, 0);
    tracer->trace->is_emulated = strcmp(argv[3], "native") != 0;
    tracer->is_stepping = strcmp(argv[4], "all") == 0;

    struct error error;
    const bool traced =
        follow(tracer, &error) && (tracer->step_count || fail(&error, "saw no instruction")) &&
        (trace_save(tracer->trace, argv[1]) || fail_errno(&error, "cannot write %s", argv[1]));
    if (!traced)
        fprintf(stderr, "%s\n", error.message);
    printf("%016" PRIx64 "\n", tracer->code_hash);
    array_for_each (module, &tracer->trace->modules)
        puts(module->path);
    trace_destroy(tracer->trace);
    free(tracer);
    return !traced;
}
