/* Spins for the milliseconds of its argument, in a frame of FRAME bytes. Builds with other sizes have their
 * code at the same places, so the tables of one mislead about another. It keeps $SECRET on its stack, and
 * runs the shell commands $BEFORE and $AFTER.
 *
 *   LONG        its instructions are too many to stand in for a table
 *   UNTOUCHED   it does not touch the frame; if that is 2, it first waits until another process has
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifndef FRAME
#define FRAME 64
#endif

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa))
#else
#define KEPT __attribute__((noinline))
#endif

#ifndef UNTOUCHED
#define UNTOUCHED 0
#endif

#ifdef LONG
#define PADDING ".rept 20000; nop; .endr"
#else
#define PADDING ""
#endif

static volatile unsigned long sink;

static KEPT void spin(clock_t duration)
{
    for (const clock_t deadline = clock() + duration; clock() < deadline;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

static KEPT void await_pages(size_t start, size_t end)
{
    const size_t page = (size_t)getpagesize();
    for (size_t at = start / page * page; at < end && clock() < 20 * CLOCKS_PER_SEC;) {
        unsigned char is_mapped = 0;
        mincore((void *)at, 1, &is_mapped);
        at += is_mapped & 1 ? page : 0;
    }
}

static KEPT void framed(clock_t duration)
{
    volatile char room[FRAME];
    for (size_t i = UNTOUCHED ? sizeof room - 1 : 0; i < sizeof room; i++)
        room[i] = 0;
    if (UNTOUCHED == 2)
        await_pages((size_t)room, (size_t)room + sizeof room);
    __asm__ volatile(PADDING);
    spin(duration);
    __asm__ volatile(PADDING);
    sink += (unsigned)room[sizeof room - 1];
}

static void run(const char *variable)
{
    const char *command = getenv(variable);
    if (command && (unsetenv(variable) != 0 || system(command) != 0)) /* NOLINT(cert-env33-c) */
        exit(1);
}

int main(int count, char **words)
{
    char secret[64];
    const char *given = getenv("SECRET");
    snprintf(secret, sizeof secret, "%s", given ? given : "");
    __asm__ volatile("" : : "r"(secret) : "memory");
    run("BEFORE");
    framed(strtol(words[count - 1], NULL, 10) * (CLOCKS_PER_SEC / 1000));
    run("AFTER");
    return 0;
}
