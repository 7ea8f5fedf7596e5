/* A server with two faults that no profile of running time shows. docs/finding-a-stall.md finds both.
 *
 * Four clerks serve orders for three seconds, and the program prints how long the orders took. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    CLERKS = 4,
    SECONDS = 3,
};

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t prices_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static double closing_time;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Stands for a disk or another server. */
static void await_device(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void look_up_price(void)
{
    pthread_rwlock_rdlock(&prices_lock);
    for (volatile int i = 0; i < 200000; i++)
        continue;
    pthread_rwlock_unlock(&prices_lock);
}

static void flush_journal(void)
{
    await_device(5);
}

static void log_order(void)
{
    pthread_mutex_lock(&journal_lock);
    flush_journal();
    pthread_mutex_unlock(&journal_lock);
}

static void *clerk(void *orders)
{
    pthread_setname_np(pthread_self(), "clerk");
    for (; now() < closing_time; ++*(long *)orders) {
        look_up_price();
        log_order();
    }
    return NULL;
}

static void fetch_prices(void)
{
    await_device(200);
}

static void refresh_prices(void)
{
    pthread_rwlock_wrlock(&prices_lock);
    fetch_prices();
    pthread_rwlock_unlock(&prices_lock);
}

int main(void)
{
    pthread_t clerks[CLERKS];
    long orders[CLERKS] = {0}, total = 0;
    closing_time = now() + SECONDS;
    for (int i = 0; i < CLERKS; i++)
        if (pthread_create(&clerks[i], NULL, clerk, &orders[i]) != 0)
            return EXIT_FAILURE;
    for (int second = 0; second < SECONDS; second++) {
        await_device(700);
        refresh_prices();
        await_device(100);
    }
    for (int i = 0; i < CLERKS; i++) {
        pthread_join(clerks[i], NULL);
        total += orders[i];
    }
    printf("%ld orders\n", total);
    return EXIT_SUCCESS;
}
