/* `shared` is reached through `first`, and later through `second`, at the same stack depth. Each path has a
 * leaf of its own, too deep for an 8 KB snapshot to show the path. `alone` has only one way in. */
#include <time.h>

#define FUNCTION __attribute__((noinline)) static void

static volatile unsigned long sink;

#define SPIN()                                                              \
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;) \
        for (int i = 0; i < 100000; i++)                                    \
    sink++

/* It is sampled itself, with its caller in sight, after the call below it has returned. */
#define STEP(name, call)                \
    FUNCTION name(void (*leaf)(void))   \
    {                                   \
        volatile char room[5000] = {0}; \
        call;                           \
        SPIN();                         \
        sink += (unsigned)room[0];      \
    }

#define LEAF(name)                      \
    FUNCTION name(void)                 \
    {                                   \
        volatile char room[4000] = {0}; \
        SPIN();                         \
        sink += (unsigned)room[0];      \
    }

#define PASS(name, call)              \
    FUNCTION name(void (*leaf)(void)) \
    {                                 \
        call;                         \
        sink++;                       \
    }

LEAF(first_leaf)
LEAF(second_leaf)
LEAF(lone_leaf)
STEP(shared_inner, leaf())
PASS(shared, shared_inner(leaf))
PASS(first, shared(leaf))
PASS(second, shared(leaf))
STEP(alone_inner, leaf())
PASS(alone, alone_inner(leaf))

int main(void)
{
    first(first_leaf);
    second(second_leaf);
    alone(lone_leaf);
    return 0;
}
