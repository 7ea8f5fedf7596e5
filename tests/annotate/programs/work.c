#include "step.h"

extern volatile int sink;

__attribute__((noinline)) static int slow(int x)
{
    return sink / x;
}

__attribute__((noinline)) static int quick(int x)
{
    return sink + x;
}

int work(int count) // NOLINT(clang-diagnostic-missing-prototypes)
{
    int sum = 0x12345678;
    for (int i = 1; i < count; i++) {
        sum += step(i ^ sink);
        sum ^= slow(sum);
        sum -= quick(i);
    }
    return sum & ~count;
}
