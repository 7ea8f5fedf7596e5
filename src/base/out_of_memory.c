/* Alone in its file, so that libunspool can link its own in its place. */
#include "base/memory.h"

#include <stdio.h>
#include <unistd.h>

void out_of_memory(void)
{
    fputs("unspool: out of memory\n", stderr);
    _exit(1);
}
