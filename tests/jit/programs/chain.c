/* Generates three x86-64 functions with frame records, end to end, and describes them in a jitdump.
 * main calls jit_0, that jit_1, that jit_2, and that `native`. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    FUNCTIONS = 3,
    SIZE = 18,
    TARGET_AT = 6,
};

static volatile int sink;

static void native(void)
{
    for (int i = 0; i < 10; i++)
        sink += i;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

int main(void)
{
    const uint64_t pid = (uint64_t)getpid();
    char name[32];
    snprintf(name, sizeof name, "jit-%d.dump", getpid());
    FILE *dump = fopen(name, "w+");
    uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!dump || code == MAP_FAILED ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    const uint64_t header[] = {0x14a695444, UINT64_C(62) << 32 | 40, pid << 32, now(), 0};
    fwrite(header, sizeof header, 1, dump);
    for (uint64_t i = 0; i < FUNCTIONS; i++) {
        /* push %rbp; mov %rsp, %rbp; movabs $target, %rax; call *%rax; pop %rbp; ret */
        static const uint8_t body[SIZE] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xb8, [14] = 0xff, 0xd0, 0x5d, 0xc3};
        uint8_t *start = memcpy(code + i * SIZE, body, SIZE);
        const uint64_t address = (uintptr_t)start,
                       target = i + 1 < FUNCTIONS ? address + SIZE : (uintptr_t)native;
        memcpy(start + TARGET_AT, &target, sizeof target);
        const uint64_t load[] = {
            (56 + sizeof "jit_0" + SIZE) << 32, now(), pid << 32 | pid, address, address, SIZE, i};
        fwrite(load, sizeof load, 1, dump);
        fprintf(dump, "jit_%d%c", (int)i, 0);
        fwrite(start, SIZE, 1, dump);
    }
    fclose(dump);
    for (int i = 0; i < 5000000; i++)
        ((void (*)(void))code)();
    return 0;
}
