/* Runs a command, and prints the stack of its first thread if that crashes.
 *
 *     gcc -Wall -Werror crash.c $(pkg-config --cflags --libs unspool) -o crash
 *     ./crash ./program ARGUMENT...
 */
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unspool/unspool.h>

/* For each register of <asm/perf_regs.h>, its place among those of ptrace(). Elsewhere the two agree. */
#if defined __x86_64__
#define MASK 0xff01ff /* ax bx cx dx si di bp sp ip, r8 to r15 */
#define PLACE(i) ((const int[]){10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0}[i])
#elif defined __i386__
#define MASK 0x1ff
#define PLACE(i) ((const int[]){6, 0, 1, 2, 3, 4, 5, 15, 12}[i])
#else
#include <asm/perf_regs.h>
#if defined __aarch64__
#define MASK ((UINT64_C(1) << PERF_REG_ARM64_MAX) - 1)
#elif defined __arm__
#define MASK ((UINT64_C(1) << PERF_REG_ARM_MAX) - 1)
#else
#define MASK ((UINT64_C(1) << PERF_REG_RISCV_MAX) - 1)
#endif
#define PLACE(i) (i)
#endif

enum {
    MAX_FRAMES = 256
};

static struct unspool *session;

static void check(enum unspool_status status)
{
    if (status < 0) {
        fprintf(stderr, "crash: %s\n", unspool_error(session));
        exit(1);
    }
}

static int read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    errno = 0;
    const long word = ptrace(PTRACE_PEEKDATA, *(pid_t *)context, (void *)(uintptr_t)address, NULL);
    if (errno || size > sizeof word)
        return -1;
    memcpy(bytes, &word, size);
    return 0;
}

static void print_stack(pid_t child)
{
    unsigned long saved[64] = {0};
    ptrace(PTRACE_GETREGSET, child, (void *)NT_PRSTATUS, &(struct iovec){saved, sizeof saved});
    uint64_t registers[64];
    for (int i = 0; i < __builtin_popcountll(MASK); i++)
        registers[i] = saved[PLACE(i)];

    const struct unspool_options options = {
        .size = sizeof options, .flags = UNSPOOL_SOURCE_LINES, .max_frames = MAX_FRAMES};
    const struct unspool_snapshot snapshot = {.size = sizeof snapshot,
                                              .registers = registers,
                                              .register_mask = MASK,
                                              .read_memory = read_memory,
                                              .context = &child,
                                              .flags = UNSPOOL_FAULTED};
    struct unspool_process *process;
    const struct unspool_stack *stack;
    const struct unspool_symbol *symbols[MAX_FRAMES];
    check(unspool_create(&options, &session));
    check(unspool_process_create(session, NULL, child, &process));
    check(unspool_process_read_maps(process, NULL));
    check(unspool_unwind(process, &snapshot, &stack));
    check(unspool_name(session, stack->frames, stack->count, symbols));

    for (size_t i = 0; i < stack->count; i++) {
        const struct unspool_frame *frame = &stack->frames[i];
        for (const struct unspool_symbol *symbol = symbols[i]; symbol; symbol = symbol->inlined_into) {
            printf("#%zu 0x%" PRIx64 " %s", i, frame->address, symbol->function ? symbol->function : "??");
            if (symbol->file)
                printf(" at %s:%" PRIu32, symbol->file, symbol->line);
            else if (frame->module)
                printf(" in %s", frame->module->path);
            printf(" (%s)\n", symbol->inlined_into ? "inlined" : frame->source);
        }
    }
    printf("%s\n", unspool_end_text(stack->end));
    unspool_destroy(session);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: crash COMMAND [ARGUMENT...]\n");
        return 2;
    }
    const pid_t child = fork();
    if (child <= 0) {
        const int is_traced = child == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0;
        if (is_traced)
            execvp(argv[1], argv + 1);
        perror(is_traced ? argv[1] : "cannot trace a child");
        _exit(127);
    }
    int status = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        const long number = WSTOPSIG(status);
        if (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
            number == SIGABRT) {
            printf("%s\n", strsignal((int)number));
            print_stack(child);
        }
        ptrace(PTRACE_CONT, child, NULL, (void *)(number == SIGTRAP ? 0 : number)); /* exec raises SIGTRAP */
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
