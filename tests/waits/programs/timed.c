/* Waits in known places, and prints how long each took by its own clocks.
 *
 *   timed all MILLISECONDS ROUNDS FILE    sleeps, a mutex, a pipe, reads of FILE, and preemption
 *   timed storm ROUNDS [STEPS]            two threads that wake each other, with so much work in each round
 *   timed deadlock                        never ends
 *   timed crowd THREADS                   likewise, with so many threads at one lock
 *
 * Each line is "NAME LEAST MOST", in nanoseconds: the time that a function spent off the processor, or the
 * life of a thread with that id. On a busy machine a thread can be preempted between any clock and the call
 * that it times, so the clocks are read both inside and outside. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define PLACE __attribute__((noipa))
#else
#define PLACE __attribute__((noinline))
#endif
#define NO_TAIL_CALL __asm__ volatile("")

enum {
    BLOCK_SIZE = 64 << 20,
    RACE_TIME = 10000000, /* nanoseconds */
    ROUNDS_PER_NAP = 2000,
    MAX_CROWD = 10000,
};

static long milliseconds, rounds, steps;
static const char *path;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t barrier;
static int pipes[2][2];

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t off_cpu(void)
{
    return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID);
}

struct bounds {
    int64_t least, most;
};

/* A place adds what it measured itself. */
#define INSIDE(statement)            \
    const int64_t start = off_cpu(); \
    statement;                       \
    return off_cpu() - start

static void time_call(int64_t (*place)(void), struct bounds *total)
{
    const int64_t start = off_cpu();
    total->least += place();
    total->most += off_cpu() - start;
}

static void report(const char *name, struct bounds time)
{
    printf("%s %lld %lld\n", name, (long long)time.least, (long long)time.most);
}

static void check(int is_well)
{
    if (!is_well) {
        perror("timed");
        exit(1);
    }
}

static void doze(long length)
{
    nanosleep(&(struct timespec){length / 1000, length % 1000 * 1000000}, NULL);
}

static PLACE int64_t sleep_short(void)
{
    INSIDE(doze(milliseconds));
}

static PLACE int64_t sleep_long(void)
{
    INSIDE(doze(3 * milliseconds));
}

static PLACE int64_t take_lock(void)
{
    INSIDE(pthread_mutex_lock(&locks[0]));
}

static void read_byte(int pipe)
{
    check(read(pipe, &(char){0}, 1) == 1);
}

static PLACE int64_t read_pipe(void)
{
    INSIDE(read_byte(pipes[0][0]));
}

/* In one request, so that a large file makes a long wait. */
static void read_uncached(void)
{
    static _Alignas(4096) char block[BLOCK_SIZE];
    int file = open(path, O_RDONLY | O_DIRECT);
    if (file < 0)
        file = open(path, O_RDONLY);
    check(file >= 0);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    check(read(file, block, sizeof block) > 0);
    close(file);
}

static PLACE int64_t read_disk(void)
{
    INSIDE(read_uncached());
}

static void spin(void)
{
    for (const int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + RACE_TIME; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static PLACE int64_t compete(void)
{
    INSIDE(spin());
}

#define REPEAT(place)                 \
    struct bounds total = {0};        \
    for (long i = 0; i < rounds; i++) \
        time_call(place, &total);     \
    report(#place, total)

static void sleeper(void)
{
    struct bounds totals[2] = {0};
    for (long i = 0; i < rounds; i++)
        time_call(i % 4 == 0 ? sleep_long : sleep_short, &totals[i % 4 == 0]);
    report("sleep_short", totals[0]);
    report("sleep_long", totals[1]);
}

static void holder(void)
{
    for (long i = 0; i < rounds; i++) {
        pthread_mutex_lock(&locks[0]);
        pthread_barrier_wait(&barrier);
        doze(milliseconds);
        pthread_mutex_unlock(&locks[0]);
        check(write(pipes[0][1], "", 1) == 1);
        pthread_barrier_wait(&barrier);
    }
}

static void locker(void)
{
    struct bounds total = {0};
    for (long i = 0; i < rounds; i++) {
        pthread_barrier_wait(&barrier);
        time_call(take_lock, &total);
        pthread_mutex_unlock(&locks[0]);
        pthread_barrier_wait(&barrier);
    }
    report("take_lock", total);
}

static void piper(void)
{
    REPEAT(read_pipe);
}

static void reader(void)
{
    REPEAT(read_disk);
}

static void rival(void)
{
    cpu_set_t allowed, first;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&first);
    for (int cpu = 0; !CPU_COUNT(&first); cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &first);
    sched_setaffinity(0, sizeof first, &first);
    REPEAT(compete);
}

static PLACE void ask_rarely(void)
{
    check(write(pipes[0][1], "", 1) == 1 && read(pipes[1][0], &(char){0}, 1) == 1);
}

static PLACE void ask_often(void)
{
    check(write(pipes[0][1], "", 1) == 1 && read(pipes[1][0], &(char){0}, 1) == 1);
}

/* The two places differ only in that one is called three times as often. */
static void asker(void)
{
    struct bounds total = {0};
    for (long i = 1; i <= rounds; i++) {
        for (volatile long step = 0; step < steps; step++)
            continue;
        (i % 4 ? ask_often : ask_rarely)();
        if (i % ROUNDS_PER_NAP == 0)
            time_call(sleep_short, &total);
    }
    report("sleep_short", total);
}

static void answerer(void)
{
    for (long i = 0; i < rounds; i++) {
        read_byte(pipes[0][0]);
        check(write(pipes[1][1], "", 1) == 1);
    }
}

static PLACE void lock_forward(void)
{
    pthread_mutex_lock(&locks[0]);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&locks[1]);
    NO_TAIL_CALL;
}

static PLACE void lock_backward(void)
{
    pthread_mutex_lock(&locks[1]);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&locks[0]);
    NO_TAIL_CALL;
}

static void queuer(void)
{
    take_lock();
    NO_TAIL_CALL;
}

struct role {
    const char *name;
    void (*play)(void);
    int64_t birth;
    struct bounds life;
    pid_t tid;
    pthread_t thread;
};

static PLACE void *live(void *argument)
{
    const int64_t start = now(CLOCK_MONOTONIC);
    struct role *role = argument;
    prctl(PR_SET_NAME, role->name);
    role->play();
    role->tid = gettid();
    role->life.least = now(CLOCK_MONOTONIC) - start;
    return NULL;
}

/* Until one without a name. */
static PLACE void play_together(struct role *roles)
{
    for (struct role *role = roles; role->name; role++) {
        role->birth = now(CLOCK_MONOTONIC);
        check(pthread_create(&role->thread, NULL, live, role) == 0);
    }
    for (struct role *role = roles; role->name; role++) {
        pthread_join(role->thread, NULL);
        while (tgkill(getpid(), role->tid, 0) == 0) /* a thread wakes its joiner before it is gone */
            usleep(50);
        role->life.most = now(CLOCK_MONOTONIC) - role->birth;
        char name[16];
        snprintf(name, sizeof name, "%d", role->tid);
        report(name, role->life);
    }
}

#define ROLE(function)                        \
    {                                         \
        .name = #function, .play = (function) \
    }

static long number(const char *text)
{
    return text ? strtol(text, NULL, 10) : 0;
}

int main(int count, char **arguments)
{
    pthread_barrier_init(&barrier, NULL, 2);
    check(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
    if (count == 5 && strcmp(arguments[1], "all") == 0) {
        milliseconds = number(arguments[2]);
        rounds = number(arguments[3]);
        path = arguments[4];
        /* Those that end first are joined first. */
        play_together((struct role[]){ROLE(piper), ROLE(holder), ROLE(locker), ROLE(sleeper), {0}});
        play_together((struct role[]){ROLE(reader), {0}});
        play_together((struct role[]){ROLE(rival), ROLE(rival), {0}});
    } else if (count >= 3 && strcmp(arguments[1], "storm") == 0) {
        milliseconds = 5;
        rounds = number(arguments[2]);
        steps = number(arguments[3]);
        play_together((struct role[]){ROLE(asker), ROLE(answerer), {0}});
    } else if (count == 2 && strcmp(arguments[1], "deadlock") == 0) {
        play_together((struct role[]){ROLE(lock_forward), ROLE(lock_backward), {0}});
    } else if (count == 3 && strcmp(arguments[1], "crowd") == 0) {
        static struct role crowd[MAX_CROWD + 1];
        for (long i = 0; i < number(arguments[2]) && i < MAX_CROWD; i++)
            crowd[i] = (struct role)ROLE(queuer);
        pthread_mutex_lock(&locks[0]);
        play_together(crowd);
    } else {
        return 2;
    }
    return 0;
}
