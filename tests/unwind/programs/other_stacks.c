/* Runs spin() under main() and `reach`, by the way that its argument names. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define KEPT __attribute__((noinline, used))

enum {
    STACK_SIZE = 1 << 18,
};

static volatile long sink;

/* Boost.Context's, whose interface is C's. */
struct transfer {
    void *context, *data;
};
void *make_fcontext(void *top, size_t size, void (*function)(struct transfer));
struct transfer jump_fcontext(void *context, void *data);

void call_on_stack(void (*function)(void), void *top);
__asm__(".text\n.type call_on_stack, @function\ncall_on_stack: .cfi_startproc\n"
        "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset 6, -16\nmov %rsp, %rbp\n.cfi_def_cfa_register 6\n"
        "mov %rsi, %rsp\ncall *%rdi\nleave\n.cfi_def_cfa 7, 8\nret\n"
        ".cfi_endproc\n.size call_on_stack, . - call_on_stack\n");

static KEPT void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (int i = 0; i < 1000000; i++)
            sink++;
}

static KEPT void body(void)
{
    spin();
    _Exit(0);
}

static KEPT void handler(int number)
{
    (void)number;
    body();
}

static KEPT void fiber(struct transfer from)
{
    (void)from;
    body();
}

static KEPT void large(size_t size)
{
    char bytes[size]; /* NOLINT(clang-diagnostic-vla): its frame must go by the frame pointer */
    memset(bytes, 1, size);
    __asm__ volatile("" : : "r"(bytes) : "memory");
    body();
}

static KEPT void reach(const char *way, char *stack)
{
    ucontext_t context;
    if (strcmp(way, "signal") == 0) {
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL);
        sigaction(SIGILL, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
        __asm__ volatile("ud2");
    } else if (strcmp(way, "makecontext") == 0) {
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
        makecontext(&context, body, 0);
        setcontext(&context);
    } else if (strcmp(way, "boost") == 0) {
        jump_fcontext(make_fcontext(stack + STACK_SIZE, STACK_SIZE, fiber), NULL);
    } else if (strcmp(way, "call") == 0) {
        call_on_stack(body, stack + STACK_SIZE);
    } else {
        large(STACK_SIZE);
    }
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[STACK_SIZE];
    reach(argv[argc - 1], stack);
    return 1;
}
