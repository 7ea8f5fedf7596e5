/* Crashes in the way that its argument names. With a second argument it catches the signal, and prints what a
 * crash reporter would take: the registers by perf's numbers, the stack, and its maps. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa))
#else
#define KEPT __attribute__((noinline))
#endif

static const char *stack_end;
static volatile int sink;
static volatile int *volatile nowhere;
static int (*volatile no_function)(void);

static void print_registers(const mcontext_t *context)
{
#if defined __x86_64__ || defined __i386__
#ifdef __x86_64__
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
                                REG_RDI, REG_RBP, REG_RSP, REG_RIP};
#else
    static const int order[] = {REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI,
                                REG_EDI, REG_EBP, REG_ESP, REG_EIP};
#endif
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        printf("%lx ", (unsigned long)context->gregs[order[i]]);
    const char *sp = (const char *)context->gregs[order[7]];
#else
#if defined __aarch64__
    enum {
        FIRST = 1,
        COUNT = 33,
        SP = 31
    };
#elif defined __arm__
    enum {
        FIRST = 3,
        COUNT = 16,
        SP = 13
    };
#else
    enum {
        FIRST = 0,
        COUNT = 32,
        SP = 2
    };
#endif
    const unsigned long *saved = (const unsigned long *)context + FIRST;
    for (size_t i = 0; i < COUNT; i++)
        printf("%lx ", saved[i]);
    const char *sp = (const char *)saved[SP];
#endif
    printf("\n");
    for (; sp < stack_end; sp++)
        printf("%02x", (unsigned char)*sp);
    printf("\n");
}

static void report(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    print_registers(&((const ucontext_t *)context)->uc_mcontext);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;)
        putchar(byte);
    fflush(stdout);
    _exit(0);
}

static inline __attribute__((always_inline)) int inlined(void)
{
    return *nowhere; // NOLINT(clang-analyzer-core.NullDereference): it is meant to crash.
}

static KEPT int leaf(void)
{
    return inlined() + 1;
}

static KEPT int recursive(int depth)
{
    const int result = depth ? recursive(depth - 1) : leaf();
    return sink += result;
}

/* Its frame is found through the frame pointer. */
static KEPT int sized(const char *way)
{
    volatile char *bytes = __builtin_alloca(strlen(way));
    bytes[0] = 1;
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it is meant to crash.
    return (way[0] == 'n' ? no_function() : way[0] == 'd' ? recursive(5000) : leaf()) + bytes[0];
}

static KEPT int outer(const char *way)
{
    return sized(way) + 1;
}

int main(int argc, char **argv)
{
    stack_end = (const char *)argv;
    if (argc > 2)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report, .sa_flags = SA_SIGINFO}, NULL);
    return outer(argv[1]) + 1;
}
