/* Alone in its file, so that libunspool can link its own in its place. */
#include "base/memory.h"

#include <stdio.h>
#include <unistd.h>

static void (*act_last)(void);

void out_of_memory_set_last_act(void (*last_act)(void))
{
    act_last = last_act;
}

void out_of_memory(void)
{
    if (act_last)
        act_last();
    fputs("unspool: out of memory\n", stderr);
    _exit(1);
}
