/* The C library's clone(), recognised without names: a system call from which two threads go on. */
#pragma once

#include "unwind/analysis/code.h"

enum clone_part {
    NOT_IN_CLONE,
    IN_BOTH_THREADS, /* the few instructions after the system call, before the threads part */
    IN_NEW_THREAD,
};

enum clone_part find_clone_part(const struct code *code, struct position at);
