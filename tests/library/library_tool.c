/* library_tool THREADS < SCRIPT
 *
 * Plays a script (see script.h) on that many threads at once, each with a session of its own and a small
 * stack, and prints the answer. Fails if two answers differ, or if the library has started a thread or a
 * process, or has touched a signal. Another thread destroys the sessions. */
#include "library/script.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_THREADS = 8,
    STACK_SIZE = 512 << 10,
};

static struct script script;
static struct play plays[MAX_THREADS];

static void *run(void *play)
{
    if (!script_play(&script, play))
        abort();
    return NULL;
}

/* The handler of each signal, and the number of threads. */
struct surroundings {
    void (*handlers[SIGSYS + 1])(int);
    uintptr_t threads;
};

static struct surroundings look_around(void)
{
    struct stat tasks = {0};
    stat("/proc/self/task", &tasks);
    struct surroundings seen = {.threads = tasks.st_nlink};
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        seen.handlers[number] = action.sa_handler;
    }
    return seen;
}

static void play_alone(void)
{
    const struct surroundings before = look_around();
    run(&plays[0]);
    const struct surroundings after = look_around();
    if (memcmp(&before, &after, sizeof before) != 0 || waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD)
        abort();
}

static void play_together(size_t count)
{
    pthread_t threads[MAX_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, run, &plays[i]) != 0)
            abort();
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    const size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (!count || count > MAX_THREADS)
        return 2;
    script_read(&script, STDIN_FILENO);
    if (count == 1)
        play_alone();
    else
        play_together(count);
    bool differs = false;
    for (size_t i = 0; i < count; i++) {
        differs |= strcmp(plays[i].answer, plays[0].answer) != 0;
        unspool_destroy(plays[i].session);
    }
    fputs(plays[0].answer, stdout);
    script_deinit(&script);
    return differs;
}
