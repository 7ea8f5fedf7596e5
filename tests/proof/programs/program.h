/* What the single-stepped programs share. */
#pragma once

#include <signal.h>
#include <unistd.h>

#ifdef __clang__
#define FUNCTION static __attribute__((noinline))
#else
#define FUNCTION static __attribute__((noinline, noclone))
#endif

/* Keep the compiler from knowing a value, or what is in some memory. */
#define HIDE(value) __asm__ volatile("" : "+r"(value))
#define TOUCH(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Runs when the dynamic loader has done its relocations, which are too many to step through every time. */
static void ask_for_stepping(void)
{
    kill(getpid(), SIGURG);
}

__attribute__((section(".preinit_array"), used)) static void (*const before_start)(void) = ask_for_stepping;
