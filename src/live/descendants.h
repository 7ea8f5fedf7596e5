/* Finds processes through /proc, since a command may move them out of its process group. */
#pragma once

#include <stddef.h>

/* Signals each living descendant of this process that is still in its session. Returns how many got it. */
size_t descendants_signal(int number);
