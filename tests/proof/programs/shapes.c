/* Every shape of function and of call that a C compiler makes, each run briefly. */
#include "program.h"

#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#if defined(__thumb__)
#define OTHER_INSTRUCTION_SET __attribute__((target("arm")))
#elif defined(__arm__)
#define OTHER_INSTRUCTION_SET __attribute__((target("thumb")))
#else
#define OTHER_INSTRUCTION_SET
#endif

/* The linker can be told to put this section out of a branch's reach. */
#define DISTANT __attribute__((section("distant")))

typedef long function(long);

static volatile long sink;
static jmp_buf way_out;
static char *guarded_page;

FUNCTION long leaf(long x)
{
    HIDE(x);
    return x + 3;
}

FUNCTION long looping_leaf(long x)
{
    for (int i = 0; i < 3; i++) {
        x = x * 33 + i;
        HIDE(x);
    }
    return x;
}

FUNCTION long leaf_with_locals(long x)
{
    char bytes[200];
    bytes[x & 63] = 1;
    TOUCH(bytes);
    return bytes[x & 63];
}

/* Needs so many registers that it uses the link register and the frame pointer for data. */
FUNCTION long crowded_leaf(long x)
{
    const volatile long *in = &sink;
    const long a = *in, b = *in, c = *in, d = *in, e = *in, f = *in, g = *in, h = *in, i = *in, j = *in;
    const long k = *in, l = *in, m = *in, n = *in;
    sink = x;
    return ((a ^ *in) + (b & *in) + (c | *in) + (d ^ *in) + (e & *in) + (f | *in) + (g ^ *in)) ^
           ((h & *in) + (i | *in) + (j ^ *in) + (k & *in) + (l | *in) + (m ^ *in) + (n & *in));
}

FUNCTION long recursive(long n)
{
    if (n < 2)
        return leaf(n);
    long sum = recursive(n - 1) + recursive(n - 2);
    HIDE(sum);
    return sum;
}

FUNCTION long is_odd(long n);

FUNCTION long is_even(long n)
{
    return n ? is_odd(n - 1) : leaf(1);
}

FUNCTION long is_odd(long n)
{
    return n ? is_even(n - 1) : 0;
}

FUNCTION long tail_call_after_work(long x)
{
    return looping_leaf(leaf(x) + x);
}

FUNCTION long tail_call_by_pointer(long x)
{
    function *callee = x & 1 ? leaf : tail_call_after_work;
    HIDE(callee);
    return callee(x & 2 ? leaf(x) : x);
}

FUNCTION long shrink_wrapped(long x)
{
    if (x & 1)
        return x;
    const long first = leaf(x);
    if (x & 2)
        return first;
    return first * looping_leaf(x) + x;
}

FUNCTION long keeps_registers(long x)
{
    const long a = leaf(x), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e), g = leaf(f);
    return leaf(g) * a + (b ^ c) * d + (e | f) * g + x;
}

FUNCTION long keeps_floats(long x)
{
    const double a = (double)x * 0.5, b = (double)leaf(x) * 1.5, c = (double)leaf(x + 1) / 3;
    return (long)((double)leaf(x) * a + b * c);
}

FUNCTION long with_alloca(long x)
{
    char *bytes = alloca((size_t)(16 + (x & 7) * 24));
    TOUCH(bytes);
    x += shrink_wrapped(x);
    TOUCH(bytes);
    return x;
}

FUNCTION long with_arrays_in_a_loop(long x)
{
    for (long i = 1; i < 3; i++) {
        long words[i * 5 + (x & 3)]; // NOLINT(clang-diagnostic-vla)
        TOUCH(words);
        x += leaf(i);
    }
    return x;
}

FUNCTION long realigned(long x)
{
    _Alignas(128) char bytes[128];
    TOUCH(bytes);
    return leaf(x) + 1;
}

FUNCTION long realigned_with_alloca(long x)
{
    _Alignas(64) char bytes[64];
    TOUCH(bytes);
    TOUCH(alloca((size_t)(8 + (x & 24))));
    return leaf(x) + 1;
}

FUNCTION long variadic(int count, ...)
{
    va_list list;
    long sum = 0;
    va_start(list, count);
    while (count--)
        sum += leaf(va_arg(list, long));
    va_end(list);
    return sum;
}

FUNCTION long calls_variadic(long x)
{
    return x & 3 ? variadic(1, x) + 1 : variadic(9, x, 2L, 3L, 4L, 5L, 6L, 7L, 8L, x) + 2;
}

struct bundle {
    long words[7];
};

FUNCTION long takes_bundle(long x, struct bundle bundle)
{
    TOUCH(&bundle);
    return leaf(bundle.words[x & 3]) + x;
}

FUNCTION long passes_bundle(long x)
{
    struct bundle bundle = {{x, 1, 2, x}};
    TOUCH(&bundle);
    return takes_bundle(x, bundle) + 1;
}

FUNCTION long large_frame(long x)
{
    char bytes[5000];
    TOUCH(bytes);
    return leaf(x) + 1;
}

FUNCTION long huge_frame(long x)
{
    char bytes[70004];
    TOUCH(bytes);
    return leaf(x) + 1;
}

FUNCTION long switch_in_leaf(long x)
{
    switch (x & 7) {
    case 0:
        return x * 5 + sink;
    case 1:
        return sink ^ 77;
    case 2:
        sink = x;
        return 1;
    case 3:
        return x - sink;
    case 4:
        return sink << 3;
    case 6:
        return sink | x;
    default:
        return 9;
    }
}

FUNCTION long switch_with_calls(long x)
{
    long kept = leaf(x);
    switch (x & 7) {
    case 0:
        return looping_leaf(kept);
    case 1:
        kept += leaf(x);
        break;
    case 2:
        kept ^= switch_in_leaf(kept);
        break;
    case 3:
        return kept;
    case 4:
        kept -= leaf_with_locals(x);
        break;
    case 5:
        sink = kept;
        break;
    default:
        kept = 0;
    }
    return leaf(kept) + x;
}

FUNCTION long threaded_interpreter(long x)
{
    static const void *const operations[] = {&&add, &&call, &&stop};
    long next = x & 1;
    goto *operations[next];
add:
    x += sink;
    HIDE(next);
    goto *operations[++next];
call:
    x += leaf(x);
    HIDE(next);
    goto *operations[++next];
stop:
    return x;
}

FUNCTION __attribute__((cold)) void complain(long x)
{
    sink = leaf(x);
}

FUNCTION long with_cold_part(long x)
{
    long kept = leaf(x);
    if (__builtin_expect(kept & 1, 0)) {
        complain(kept);
        kept += looping_leaf(x);
        complain(kept);
    }
    return kept + x;
}

FUNCTION OTHER_INSTRUCTION_SET long in_other_set(long x)
{
    return leaf(x + shrink_wrapped(x));
}

FUNCTION long changes_set(long x)
{
    return in_other_set(x & 1 ? in_other_set(x) : x);
}

FUNCTION DISTANT long far_away(long x)
{
    return looping_leaf(leaf(x) + x);
}

FUNCTION long goes_far(long x)
{
    return far_away(x & 1 ? far_away(x) : x);
}

/* 32-bit ARM calls the compiler's own library for these. */
FUNCTION long divides(long x)
{
    return x & 3 ? 1000 / (x + 1) : (long)((INT64_C(1) << 40) / (x + 70001));
}

FUNCTION _Noreturn void jump_out(long x)
{
    sink = leaf(x);
    longjmp(way_out, 1);
}

FUNCTION long may_not_return(long x)
{
    if (leaf(x) > 3)
        jump_out(x);
    return x;
}

FUNCTION void catches_jump(void)
{
    if (!setjmp(way_out))
        sink = may_not_return(sink & 0) + may_not_return((sink & 0) + 5);
}

FUNCTION int compare(const void *left, const void *right)
{
    return (int)(leaf(*(const long *)left) - *(const long *)right - 3);
}

FUNCTION void uses_libc(size_t size)
{
    char text[300], copy[300];
    long values[] = {5, 3, 9, 1, 7};
    HIDE(size);
    memset(text, 'a', size);
    text[size] = 0;
    TOUCH(text);
    memcpy(copy, text, size + 1);
    TOUCH(copy);
    memmove(copy + 1, copy + 4, size / 2);
    sink =
        (long)strlen(copy) + (strcmp(text, copy) < 0) + (memcmp(text, copy, size) < 0) + !strchr(text, 'b');
    if (size > 100) {
        qsort(values, sizeof values / sizeof *values, sizeof *values, compare);
        sink = snprintf(text, size, "%ld %s", values[0], copy + size - 3) + strtol(text, NULL, 10);
    }
#ifdef NATIVE /* qemu has no vDSO */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
}

static void on_tick(int number)
{
    (void)number;
}

static void on_request(int number)
{
    sink = recursive(number & 3) + with_alloca(number);
}

static void on_fault(int number)
{
    mprotect(guarded_page, (size_t)leaf(number), PROT_WRITE);
    sink = number;
}

#ifdef __aarch64__
/* The trampoline of the kernel's vDSO, which qemu lacks. Like that one, it has no table. */
__asm__(".text\n nop\n trampoline: mov x8, #139\n svc #0");
extern const char trampoline[] __attribute__((visibility("hidden")));
#endif

/* On 32-bit ARM, the handler returns through libc's trampoline or else through the kernel's. */
FUNCTION void handle(int number, void (*handler)(int), int flags, int through_libc)
{
    struct {
        void (*handler)(int);
        unsigned long flags;
        const void *trampoline;
        uint32_t mask[2];
    } raw = {handler, (unsigned long)flags, NULL, {0}};
#if defined(__aarch64__)
    raw.flags |= 0x04000000; /* SA_RESTORER */
    raw.trampoline = trampoline;
    through_libc = 0;
#elif defined(__x86_64__) || defined(__i386__) /* the trampoline of qemu 7.2 for i386 crashes */
    through_libc = 1;
#endif
    if (through_libc)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    else
        syscall(SYS_rt_sigaction, number, &raw, NULL, sizeof raw.mask);
}

FUNCTION void faulting_leaf(void)
{
    *(volatile char *)guarded_page = 1;
}

FUNCTION void takes_signals(void)
{
    guarded_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault, SA_SIGINFO, 1);
    faulting_leaf();
    handle(SIGUSR1, on_request, 0, 0);
    raise(SIGUSR1);
    handle(SIGUSR1, on_request, SA_SIGINFO, 0);
    raise(SIGUSR1);
}

FUNCTION _Noreturn void finish(void)
{
    sink = leaf(0);
    exit(0);
}

int main(void)
{
    static function *const shapes[] = {
        leaf_with_locals,
        crowded_leaf,
        is_even,
        tail_call_by_pointer,
        shrink_wrapped,
        keeps_registers,
        keeps_floats,
        with_alloca,
        with_arrays_in_a_loop,
        realigned,
        realigned_with_alloca,
        calls_variadic,
        passes_bundle,
        large_frame,
        huge_frame,
        switch_in_leaf,
        switch_with_calls,
        threaded_interpreter,
        with_cold_part,
        changes_set,
        goes_far,
        divides,
    };
    handle(SIGUSR2, on_tick, 0, 1);
    raise(SIGUSR2); /* from here on, the tracer interrupts */

    for (long x = 0; x < 8; x++)
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
            sink = shapes[i](x) & 15;
    sink = recursive((sink & 0) + 6);
    catches_jump();
    uses_libc(11);
    uses_libc(250);
    takes_signals();
    /* If main could not return, clang would not save its return address on 32-bit ARM. */
    if (sink != -1)
        finish();
    return 1;
}
