/* The program that each release records. It needs no libc, so an archive holds nobody else's code. */
#define FUNCTION static __attribute__((noinline, used)) void

enum {
    ROUNDS = 8000000,
    DEPTH = 40,
    SYS_GETPID = 39,
    SYS_EXIT = 60,
};

static inline __attribute__((always_inline)) void system_call(long number)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(0) : "rcx", "r11", "memory");
}

FUNCTION count(void)
{
    for (volatile int i = 0; i < ROUNDS; i++)
        ;
}

FUNCTION ask_kernel(void)
{
    for (int i = 0; i < ROUNDS / 50; i++)
        system_call(SYS_GETPID);
}

FUNCTION descend(int levels)
{
    volatile char room[100] = {0};
    if (levels)
        descend(levels - 1);
    else
        count();
    room[0]++;
}

FUNCTION run(void)
{
    count();
    ask_kernel();
    descend(DEPTH);
    system_call(SYS_EXIT);
}

__asm__(".globl _start\n.type _start, @function\n_start: .cfi_startproc\n.cfi_undefined %rip\n"
        "xor %ebp, %ebp\ncall run\nhlt\n.cfi_endproc\n.size _start, . - _start");
