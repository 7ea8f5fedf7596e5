/* Runs spin() under main() and reach(), by the way that its argument names. Each way spoils some recordings.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

#ifndef SIGNAL_FLAGS
#define SIGNAL_FLAGS SA_ONSTACK
#endif

enum {
    PAGE = 4096,
};

static volatile long sink;
static clock_t deadline = CLOCKS_PER_SEC / 20;
static _Alignas(16) char other_stack[1 << 16];

static KEPT void spin(void)
{
    do {
        for (int i = 0; i < 100000; i++)
            sink++;
    } while (clock() < deadline);
}

/* It needs no stack. */
static KEPT void leaf(void)
{
    for (int i = 0; i < 100000; i++)
        sink++;
}

static KEPT void descend(int depth)
{
    volatile char room[200];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        spin();
    sink += room[0];
}

static KEPT void pause_briefly(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 300; clock() < end;)
        leaf();
}

/* Samples at each depth show how the deepest stacks go on. */
static KEPT void descend_slowly(int depth)
{
    volatile char room[1500];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
    pause_briefly();
    if (depth)
        descend_slowly(depth - 1);
    sink += room[0];
}

/* The buffer lies below what the loader has used of the stack. */
static KEPT void with_unused_buffer(void)
{
    char buffer[40000];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    spin();
    sink++;
}

/* Keeps spin() away from a page's end: an ARM kernel does not count the last bytes before a fault. */
static KEPT void from_page_start(void (*function)(void))
{
    char padding[(size_t)&function % PAGE + 1]; /* NOLINT(clang-diagnostic-vla) */
    __asm__ volatile("" : : "r"(padding) : "memory");
    function();
    sink++;
}

static KEPT void with_huge_frame(void)
{
    char buffer[100000];
    memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" : : "r"(buffer) : "memory");
    spin();
    sink++;
}

static KEPT void handler(int number)
{
    spin();
    sink += number;
    _Exit(0);
}

#ifdef __x86_64__
/* Too long for its instructions to be followed to either end. */
#define FAR ".rept 20000; nop; .endr;"

static KEPT void long_function(void)
{
    __asm__ volatile(FAR);
    spin();
    __asm__ volatile(FAR);
}

#ifdef WITH_CFI
#define CFI(directives) directives
#else
#define CFI(directives)
#endif
#define FUNCTION(name, body)                      \
    void name(void (*function)(void), void *top); \
    __asm__(".text; .type " #name ", @function;" #name ":" body ".size " #name ", . - " #name)
#define LINK_RECORD                                                                          \
    ".cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset 6, -16; mov %rsp, %rbp;" \
    ".cfi_def_cfa_register 6;"

FUNCTION(call_on_stack,
         LINK_RECORD "mov %rsi, %rsp; call *%rdi; leave; .cfi_def_cfa 7, 8; ret; .cfi_endproc;");
FUNCTION(assembly, CFI(".cfi_startproc;") "push %rbx;" CFI(".cfi_def_cfa_offset 16;") FAR
         "call *%rdi;" FAR "pop %rbx; ret;" CFI(".cfi_endproc;"));
/* It misplaces the return address. The word that it pushes keeps the record at rbp from being trusted. */
FUNCTION(wrong_table, LINK_RECORD "push 8(%rbp); push $1; .cfi_offset 16, -32;" FAR "call *%rdi;" FAR
                                  "leave; ret; .cfi_endproc;");
#endif

/* Each is executable, so that it is recorded, and none merges with its neighbour. */
static void map_pages(size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mmap((char *)0x10000000 + 2 * PAGE * i, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            exit(1);
}

static KEPT void reach(const char *way)
{
    void (*volatile by_pointer)(void) = leaf;
    if (strcmp(way, "leaf") == 0) {
        while (clock() < deadline)
            by_pointer();
    } else if (strcmp(way, "deep") == 0) {
        descend(150);
    } else if (strcmp(way, "huge") == 0) {
        with_huge_frame();
    } else if (strcmp(way, "gradual") == 0) {
        descend_slowly(20);
    } else if (strcmp(way, "buffer") == 0) {
        from_page_start(with_unused_buffer);
    } else if (strcmp(way, "signal") == 0) {
        sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SIGNAL_FLAGS}, NULL);
        ualarm(1000, 0);
        for (;;)
            sink++;
    } else if (strcmp(way, "vdso") == 0) {
        while (clock() < deadline)
            for (int i = 0; i < 10000; i++)
                clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    } else if (strcmp(way, "recorder-stalls") == 0) {
        kill(getppid(), SIGSTOP);
        spin();
        kill(getppid(), SIGCONT);
        usleep(20000);
        pause_briefly();
    } else if (strcmp(way, "maps-while-recorder-stalls") == 0) {
        kill(getppid(), SIGSTOP);
        map_pages(1000);
        void *library = dlopen("./late.so", RTLD_NOW);
        kill(getppid(), SIGCONT);
        ((void (*)(const char *))dlsym(library, "work"))("");
    } else if (strcmp(way, "serves") == 0 || strcmp(way, "serves-with-many-mappings") == 0) {
        map_pages(strcmp(way, "serves") == 0 ? 0 : 30000);
        deadline = 20 * CLOCKS_PER_SEC;
        fclose(stdout);
        spin();
#ifdef __x86_64__
    } else if (strcmp(way, "switch") == 0) {
        call_on_stack(spin, other_stack + sizeof other_stack);
    } else if (strcmp(way, "long") == 0) {
        long_function();
    } else if (strcmp(way, "assembly") == 0) {
        assembly(spin, NULL);
    } else if (strcmp(way, "wrong-table") == 0) {
        wrong_table(spin, NULL);
#endif
    } else {
        spin();
    }
    sink++;
}

/* The entry of a build as a library. */
void work(const char *way);
void work(const char *way)
{
    reach(way);
    sink++;
}

int main(int argc, char **argv)
{
    reach(argv[argc - 1]);
    return 0;
}
