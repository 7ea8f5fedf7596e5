#include "resolve/workers.h"

#include "base/prefetch.h"

#include <pthread.h>
#include <sched.h>

enum {
    MAX_DEFAULT_JOBS = 8, /* one thread orders the samples, and cannot keep more busy */
    MAX_JOBS = 64,
    SPARE_BATCHES = 4,
    BATCHES_FOR_A_WAKE_UP = 2,
    STACK_SIZE = 2 << 20,
};

struct batch_slot {
    struct batch batch;
    bool is_done;
    char apart[2 * CACHE_LINE_SIZE]; /* from the next batch, which another thread is writing to */
};

/* Batches are numbered as they are handed in; the slots are a ring. */
struct workers {
    struct batch_slot *slots;
    size_t slot_count;
    size_t oldest; /* only the owner uses it */
    struct batch_tools own_tools;
    ARRAY(pthread_t) threads;
    unsigned unstarted_threads;

    pthread_mutex_t lock; /* guards what follows, and `is_done` */
    pthread_cond_t has_work, has_result;
    size_t unclaimed, open;
    bool is_stopping;
};

static unsigned default_jobs(unsigned limit)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return limit; /* it fails only where there are too many processors to list */
    const unsigned count = (unsigned)CPU_COUNT(&allowed);
    return MIN(count, limit);
}

struct workers *workers_create(unsigned jobs, unsigned max_default_jobs)
{
    jobs = jobs ? MIN(jobs, MAX_JOBS) : default_jobs(max_default_jobs ? max_default_jobs : MAX_DEFAULT_JOBS);
    struct workers *workers = allocate(1, sizeof *workers);
    workers->slot_count = jobs == 1 ? 1 : 2 * (size_t)jobs + SPARE_BATCHES;
    workers->slots = allocate(workers->slot_count, sizeof *workers->slots);
    batch_tools_init(&workers->own_tools);
    workers->unstarted_threads = jobs - 1;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    pthread_cond_init(&workers->has_result, NULL);
    return workers;
}

static void stop_threads(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->lock);
    array_for_each (thread, &workers->threads)
        pthread_join(*thread, NULL);
    workers->unstarted_threads += (unsigned)workers->threads.count;
    workers->is_stopping = false;
    array_deinit(&workers->threads);
}

void workers_forget(struct workers *workers)
{
    stop_threads(workers);
    batch_tools_deinit(&workers->own_tools);
    batch_tools_init(&workers->own_tools);
}

void workers_destroy(struct workers *workers)
{
    stop_threads(workers);
    for (size_t i = 0; i < workers->slot_count; i++)
        batch_deinit(&workers->slots[i].batch);
    free(workers->slots);
    batch_tools_deinit(&workers->own_tools);
    pthread_cond_destroy(&workers->has_work);
    pthread_cond_destroy(&workers->has_result);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

static struct batch_slot *slot_of(const struct workers *workers, size_t number)
{
    return &workers->slots[number % workers->slot_count];
}

/* Called with the lock held, which it lets go of meanwhile. */
static void unwind_next(struct workers *workers, struct batch_tools *tools)
{
    struct batch_slot *slot = slot_of(workers, workers->unclaimed++);
    pthread_mutex_unlock(&workers->lock);
    batch_unwind(&slot->batch, tools);
    pthread_mutex_lock(&workers->lock);
    slot->is_done = true;
    pthread_cond_signal(&workers->has_result);
}

static void *work(void *argument)
{
    struct workers *workers = argument;
    struct batch_tools tools;
    batch_tools_init(&tools);
    pthread_mutex_lock(&workers->lock);
    while (!workers->is_stopping) {
        if (workers->unclaimed == workers->open)
            pthread_cond_wait(&workers->has_work, &workers->lock);
        else
            unwind_next(workers, &tools);
    }
    pthread_mutex_unlock(&workers->lock);
    batch_tools_deinit(&tools);
    return NULL;
}

/* A thread that cannot be started is not missed: the others do its share. */
static void start_thread(struct workers *workers)
{
    workers->unstarted_threads--;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, work, workers) == 0)
        array_push(&workers->threads, thread);
    pthread_attr_destroy(&attributes);
}

struct batch *workers_open_batch(struct workers *workers)
{
    return &slot_of(workers, workers->open)->batch;
}

void workers_hand_in(struct workers *workers)
{
    const bool is_full = batch_is_full(workers_open_batch(workers));
    pthread_mutex_lock(&workers->lock);
    slot_of(workers, workers->open++)->is_done = false;
    /* A wake-up costs this thread as much as dozens of samples, so it waits until there is work for a while.
     */
    const bool is_worth_waking = workers->open - workers->unclaimed >= BATCHES_FOR_A_WAKE_UP;
    pthread_mutex_unlock(&workers->lock);
    if (is_worth_waking)
        pthread_cond_signal(&workers->has_work);
    if (is_full && workers->unstarted_threads)
        start_thread(workers);
}

bool workers_have_room(const struct workers *workers)
{
    return workers->open - workers->oldest < workers->slot_count;
}

const struct batch *workers_take_back(struct workers *workers)
{
    if (workers->oldest == workers->open)
        return NULL;
    const struct batch_slot *slot = slot_of(workers, workers->oldest);
    pthread_mutex_lock(&workers->lock);
    while (!slot->is_done) {
        if (workers->unclaimed == workers->open)
            pthread_cond_wait(&workers->has_result, &workers->lock);
        else
            unwind_next(workers, &workers->own_tools);
    }
    pthread_mutex_unlock(&workers->lock);
    return &slot->batch;
}

void workers_recycle(struct workers *workers)
{
    batch_clear(&slot_of(workers, workers->oldest++)->batch);
}
