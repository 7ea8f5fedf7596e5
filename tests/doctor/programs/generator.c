/* A JIT compiler of one x86-64 function, which calls spin(). With the argument "map" it writes a perf map,
 * and with a second one the function has no frame record. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 25)
        for (int i = 0; i < 100000; i++)
            sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret. Without a record, xor takes the place of mov. */
    unsigned char body[] = {0x55, 0x48, argc > 2 ? 0x31 : 0x89, argc > 2 ? 0xed : 0xe5, 0xff, 0xd7,
                            0x5d, 0xc3};
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, body, sizeof body);
    if (argc > 1) {
        char path[32];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        if (!map)
            return 1;
        fprintf(map, "%lx %zx generated\n", (unsigned long)code, sizeof body);
        fclose(map);
    }
    ((void (*)(void (*)(void)))code)(spin);
    return 0;
}
