/* Stacks that change stack: makecontext, an alternate signal stack, and a switch written by hand.
 *
 * The tracer saves one range of memory, so all stacks are cut from the main one. Those above the running code
 * hide the main stack from a snapshot; under those below, a snapshot has all of its frames. */
#include "program.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    PART = 12 * 1024,         /* less than the judge's leap */
    STACK_DISTANCE = 3 * PART /* more */
};

static volatile long sink;
static ucontext_t main_context, contexts[2];
static void *main_sp, *fiber_sp;

FUNCTION long work(long x)
{
    volatile long local = x; /* no vector: qemu 7.2 misaligns a handler's stack on x86-64 */
    return x > 0 ? work(x - 1) + local : sink;
}

FUNCTION void yields(int self)
{
    sink = work(2);
    /* The first goes straight to the second. */
    swapcontext(&contexts[self], self ? &main_context : &contexts[1]);
    sink = work(1);
}

FUNCTION void coroutine(int self)
{
    for (int i = 0; i < 2; i++)
        yields(self);
    sink = work(3);
}

FUNCTION void runs_coroutines(void *upper, void *lower)
{
    for (int i = 0; i < 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = i ? lower : upper, .ss_size = PART};
        contexts[i].uc_link = i ? &main_context : &contexts[1];
        makecontext(&contexts[i], (void (*)(void))coroutine, 1, i);
    }
    for (int i = 0; i < 3; i++)
        swapcontext(&main_context, &contexts[0]);
}

FUNCTION void on_signal(int number)
{
    sink = work(number & 3);
}

#ifdef __aarch64__
/* Stands in for the vDSO, which qemu lacks. */
__asm__(".text\n nop\n return_from_signal: mov x8, #139\n svc #0");
extern const char return_from_signal[] __attribute__((visibility("hidden")));
#endif

FUNCTION void takes_signal(char *stack)
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = PART}, NULL);
#ifdef __aarch64__
    const uintptr_t action[] = {(uintptr_t)on_signal, SA_ONSTACK | 0x04000000, (uintptr_t)return_from_signal,
                                0};
    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof *action);
#else
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
#endif
    raise(SIGUSR1);
    sink = work(1);
}

/* As fiber libraries write it, with no table: push the callee-saved registers, change sp, pop, return. */
void switch_fiber(void **save, void *load);
#if defined __x86_64__
enum {
    SAVED_WORDS = 8,
    ENTRY_WORD = 6
};
#define SWITCH_FIBER                                                    \
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;" \
    "mov %rsp, (%rdi); mov %rsi, %rsp;"                                 \
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret"
#elif defined __i386__
enum {
    SAVED_WORDS = 6,
    ENTRY_WORD = 4
};
#define SWITCH_FIBER                                                                    \
    "mov 4(%esp), %eax; mov 8(%esp), %edx; push %ebp; push %ebx; push %esi; push %edi;" \
    "mov %esp, (%eax); mov %edx, %esp; pop %edi; pop %esi; pop %ebx; pop %ebp; ret"
#elif defined __riscv
enum {
    SAVED_WORDS = 14,
    ENTRY_WORD = 13
};
#define SWITCH_FIBER                                                                \
    "addi sp, sp, -112; sd ra, 104(sp); sd ra, 96(sp)\n"                            \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n sd s\\n, 8 * \\n(sp)\n .endr\n" \
    "sd sp, (a0); mv sp, a1\n"                                                      \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n ld s\\n, 8 * \\n(sp)\n .endr\n" \
    "ld ra, 96(sp); ld a2, 104(sp); addi sp, sp, 112; jr a2"
#elif defined __aarch64__
enum {
    SAVED_WORDS = 14,
    ENTRY_WORD = 12
};
#define SWITCH_FIBER                                                                              \
    "sub sp, sp, 112; stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32];"        \
    "stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]; str x30, [sp, 96];"  \
    "mov x2, sp; str x2, [x0]; mov sp, x1;"                                                       \
    "ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]; ldp x25, x26, [sp, 48];" \
    "ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]; ldr x2, [sp, 96]; add sp, sp, 112; ret x2"
#else
enum {
    SAVED_WORDS = 10,
    ENTRY_WORD = 9
};
#define SWITCH_FIBER "push {lr}; push {r4-r11, lr}; str sp, [r0]; mov sp, r1; pop {r4-r11, lr}; pop {pc}"
#endif
__asm__(".text; .balign 16; .type switch_fiber, %function\n"
        "switch_fiber:" SWITCH_FIBER "\n"
        ".size switch_fiber, . - switch_fiber; .space 64");

FUNCTION void fiber_yields(void)
{
    switch_fiber(&fiber_sp, main_sp);
    sink = work(1);
}

/* Its return address is zero. */
FUNCTION void fiber(void)
{
    while (sink != -1) {
        sink = work(2);
        fiber_yields();
    }
}

FUNCTION void runs_fiber(char *stack)
{
    uintptr_t *saved = (uintptr_t *)(void *)(stack + PART) - SAVED_WORDS;
    for (int i = 0; i < SAVED_WORDS; i++)
        saved[i] = i == ENTRY_WORD ? (uintptr_t)fiber : 0;
    fiber_sp = saved;
    for (int i = 0; i < 3; i++)
        switch_fiber(&main_sp, fiber_sp);
}

/* Goes down in steps that are no leap. */
FUNCTION void descends(int parts, char *upper)
{
    _Alignas(16) char part[PART + 64]; /* so that no stack begins where a frame does */
    TOUCH(part);
    if (parts) {
        descends(parts - 1, upper ? upper : part);
    } else {
        char *lower = part - STACK_DISTANCE;
        HIDE(lower);
        runs_coroutines(upper, lower);
        takes_signal(upper);
        takes_signal(lower);
        runs_fiber(upper);
        runs_fiber(lower);
    }
    TOUCH(part);
}

int main(void)
{
    descends(2, NULL);
    return 0;
}
