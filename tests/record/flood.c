/* Makes FAULTS page faults under a large frame, and among them MAPPINGS mappings of the file "mapped". The
 * first OBSCURE_FAULTS lie under a function that cannot be unwound without a table. At the end it removes
 * "busy". */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa))
#else
#define KEPT __attribute__((noinline))
#endif

#ifndef FAULTS
#define FAULTS 1000
#define OBSCURE_FAULTS 10
#define MAPPINGS 10
#endif

static volatile char *page;
static volatile unsigned long sink;

static KEPT void fault(void)
{
    for (int i = 0; i < 100000; i++)
        sink++;
    madvise((void *)page, 1, MADV_DONTNEED);
    *page = 1;
}

static KEPT void too_long(void)
{
    __asm__ volatile(".rept 20000; nop; .endr");
    for (int i = 0; i < OBSCURE_FAULTS; i++)
        fault();
    __asm__ volatile(".rept 20000; nop; .endr");
}

static KEPT void deep(int file)
{
    volatile char room[20000];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
    for (int i = 0; i < FAULTS - OBSCURE_FAULTS; i++) {
        fault();
        if (i % (FAULTS / MAPPINGS) == 0)
            munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0), 1);
    }
}

int main(void)
{
    page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    too_long();
    deep(open("mapped", O_RDONLY));
    return unlink("busy");
}
