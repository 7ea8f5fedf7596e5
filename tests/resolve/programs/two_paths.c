/* `shared` is reached through `first`, and later through `second`, at the same stack depth. Each path has a
 * leaf of its own, too deep for an 8 KB snapshot to show the path. `alone` has only one way in. */
#include <time.h>

#define FUNCTION __attribute__((noinline)) static void

#define SPIN()                                                              \
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;) \
        for (int i = 0; i < 100000; i++)                                    \
    sink++

#define LEAF(name)                      \
    FUNCTION name(void)                 \
    {                                   \
        volatile char room[4000] = {0}; \
        SPIN();                         \
        sink += (unsigned)room[0];      \
    }

#define CALLER(name, size, callee)      \
    FUNCTION name(void (*leaf)(void))   \
    {                                   \
        volatile char room[size] = {0}; \
        callee(leaf);                   \
        sink += (unsigned)room[0];      \
    }

static volatile unsigned long sink;

/* Its own samples are shallow enough to show the path. */
FUNCTION middle(void (*leaf)(void))
{
    leaf();
    SPIN();
}

LEAF(first_leaf)
LEAF(second_leaf)
LEAF(lone_leaf)
CALLER(shared, 5000, middle)
CALLER(first, 8, shared)
CALLER(second, 8, shared)
CALLER(alone, 5000, middle)

int main(void)
{
    first(first_leaf);
    second(second_leaf);
    alone(lone_leaf);
    return 0;
}
