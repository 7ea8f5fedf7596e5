/* Recognises, without names, the code at the root of a stack. */
#pragma once

#include "unwind/analysis/code.h"

/* Whether a program, not a library, is entered at `start`. Older linkers give libraries an entry point too.
 */
bool is_entry_point(const struct code *code, uint64_t start);

/* Whether `address` is among the first instructions of a program or of its loader. */
bool is_program_entry(const struct code *code, uint64_t address);

/* The part of clone() that calls a new thread's function and then exits. */
bool is_thread_entry(const struct code *code, struct position at);

/* The few instructions after clone() has returned in both threads, before they part. */
bool is_thread_fork(const struct code *code, struct position at);

/* Whether the function ends its thread by a system call. In a C library, only those do that call main() or a
 * thread's function. */
bool ends_thread(const struct code *code, struct position start, uint64_t end);
