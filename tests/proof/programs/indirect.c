/* Every kind of indirect branch, for a compiler or linker to turn into retpolines. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

typedef long function(long);

static volatile long sink;

FUNCTION long leaf(long x)
{
    return x * 3 + sink;
}

FUNCTION long with_frame(long x)
{
    volatile long local[5] = {x};
    return leaf(local[0]) + local[x & 3];
}

static function *volatile targets[] = {leaf, with_frame, labs};

FUNCTION long calls_by_pointer(long x)
{
    return targets[x % 3](x) + targets[(x + 1) % 3](x);
}

FUNCTION long jumps_by_pointer(long x)
{
    return targets[x % 3](x + 1);
}

FUNCTION long with_alloca(long x)
{
    char *room = __builtin_alloca((size_t)x * 8 + 8);
    TOUCH(room);
    return targets[x % 3](x) + 1;
}

/* The thunk is entered by a jump, with a frame on the stack. */
FUNCTION long computed_goto(long x)
{
    static const void *const labels[] = {&&one, &&two, &&out};
    long sum = leaf(x);
    goto *labels[x % 3];
one:
    sum += leaf(sum);
    goto *labels[1 + (x & 1)];
two:
    sum += with_frame(sum & 7);
out:
    return sum;
}

FUNCTION int compare(const void *a, const void *b)
{
    return (int)targets[0](*(const char *)a - *(const char *)b);
}

FUNCTION long uses_libc(long x)
{
    char text[] = "a retpoline";
    TOUCH(text);
    qsort(text, 2 + (size_t)x % 3, 1, compare);
    return (long)strlen(text);
}

int main(void)
{
    static function *const shapes[] = {calls_by_pointer, jumps_by_pointer, with_alloca, computed_goto,
                                       uses_libc};
    for (long x = 0; x < 12; x++)
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
            sink = shapes[i](x) & 15;
    return 0;
}
