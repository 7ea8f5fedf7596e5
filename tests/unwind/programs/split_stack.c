/* For -fsplit-stack: descends until it is on a new segment of stack, and spins there. */
#include <stdint.h>

static volatile long sink;

static __attribute__((noinline)) void spin(void)
{
    for (long i = 0; i < 100000000; i++)
        sink++;
}

static __attribute__((noinline)) void descend(const volatile char *above)
{
    volatile char bytes[512];
    bytes[0] = 0;
    if ((uintptr_t)above - (uintptr_t)bytes > 1 << 20)
        spin();
    else
        descend(bytes);
}

int main(void)
{
    volatile char here = 0;
    descend(&here);
    return 0;
}
