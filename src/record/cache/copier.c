#include "record/cache/copier.h"

#include "base/file.h"
#include "record/cache/buildid_cache.h"
#include "record/capture/file_ids.h"
#include "record/capture/file_routes.h"
#include "record/system/signals.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_HELD_FILES = 32, /* those that wait behind more are opened again in their turn */
    PATIENCE = 2000,     /* in milliseconds */
};

struct job {
    char *path;
    struct build_id id;
    int32_t tid;
    uint64_t start, size;
    int descriptor; /* or -1 */
};

struct copier {
    uint64_t limit;
    int niceness; /* from before the recorder raised its priority */
    int end_signal;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t has_news;
    ARRAY(struct job) jobs;
    size_t next_job;
    bool is_closed;
    size_t failures;
    struct error first_failure;
};

static int open_build(const struct job *job)
{
    const struct task_mapping mapping = {
        .start = job->start, .size = job->size, .path = span_of_string(job->path)};
    for (enum file_route route = 0; route < ROUTE_COUNT; route++) {
        char *path = file_route_path(route, (uint32_t)job->tid, &mapping);
        const int descriptor = file_open_regular(NULL, path);
        free(path);
        if (descriptor < 0)
            continue;
        const struct build_id found = file_read_build_id(descriptor);
        if (build_id_matches(&job->id, &found))
            return descriptor;
        close(descriptor);
    }
    return -1;
}

static void job_deinit(struct job *job)
{
    free(job->path);
    if (job->descriptor >= 0)
        close(job->descriptor);
}

static bool take_job(struct copier *self, struct job *job)
{
    pthread_mutex_lock(&self->lock);
    while (!self->jobs.count && !self->is_closed)
        pthread_cond_wait(&self->has_news, &self->lock);
    const bool has_job = self->jobs.count;
    if (has_job)
        *job = self->jobs.items[self->next_job++];
    if (self->next_job == self->jobs.count)
        self->next_job = self->jobs.count = 0;
    pthread_mutex_unlock(&self->lock);
    return has_job;
}

static void note_failure(struct copier *self, const char *path, const struct error *cause)
{
    pthread_mutex_lock(&self->lock);
    if (!self->failures++)
        fail(&self->first_failure, "%s: %s", path, cause->message);
    pthread_mutex_unlock(&self->lock);
}

static bool copy(struct buildid_cache *cache, struct job *job, struct error *error)
{
    if (job->descriptor < 0)
        job->descriptor = open_build(job);
    if (job->descriptor >= 0)
        return buildid_cache_add(cache, &job->id, job->path, job->descriptor, error);
    return buildid_cache_use(cache, &job->id) || fail(error, "it was gone before its turn");
}

static void *copy_until_closed(void *context)
{
    struct copier *self = context;
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
    setpriority(PRIO_PROCESS, 0, self->niceness);
    struct buildid_cache cache;
    struct error error;
    const bool has_cache = buildid_cache_init(&cache, self->limit, &error);
    for (struct job job; take_job(self, &job); job_deinit(&job))
        if (!has_cache || !copy(&cache, &job, &error))
            note_failure(self, job.path, &error);
    buildid_cache_deinit(&cache);
    eventfd_write(self->end_signal, 1);
    return NULL;
}

struct copier *copier_create(uint64_t limit)
{
    struct copier *self = allocate(1, sizeof *self);
    self->limit = limit;
    self->niceness = getpriority(PRIO_PROCESS, 0);
    self->end_signal = eventfd(0, EFD_CLOEXEC);
    self->is_running =
        self->end_signal >= 0 && (errno = pthread_create(&self->thread, NULL, copy_until_closed, self)) == 0;
    if (!self->is_running)
        fail_errno(&self->first_failure, "cannot start a thread");
    return self;
}

static void close_queue(struct copier *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_closed = true;
    pthread_cond_signal(&self->has_news);
    pthread_mutex_unlock(&self->lock);
}

void copier_destroy(struct copier *copier)
{
    if (copier->is_running && copier->is_closed) { /* it is stuck, and keeps all that it uses */
        pthread_detach(copier->thread);
        return;
    }
    close_queue(copier);
    if (copier->is_running)
        pthread_join(copier->thread, NULL);
    if (copier->end_signal >= 0)
        close(copier->end_signal);
    array_deinit(&copier->jobs);
    free(copier);
}

bool copier_add(struct copier *copier, int32_t tid, const struct mapping *mapping)
{
    if (!copier->is_running) {
        copier->failures++;
        return true;
    }
    const struct binary_identity *recorded = &mapping->binary->recorded;
    struct job job = {copy_string(recorded->path),
                      recorded->build_id,
                      tid,
                      mapping->start,
                      mapping->end - mapping->start,
                      -1};
    job.descriptor = open_build(&job);
    if (job.descriptor < 0) {
        job_deinit(&job);
        return false;
    }
    pthread_mutex_lock(&copier->lock);
    if (copier->jobs.count - copier->next_job >= MAX_HELD_FILES) {
        close(job.descriptor);
        job.descriptor = -1;
    }
    array_push(&copier->jobs, job);
    pthread_cond_signal(&copier->has_news);
    pthread_mutex_unlock(&copier->lock);
    return true;
}

static bool await_thread(struct copier *self, int signals)
{
    struct pollfd watches[] = {{.fd = self->end_signal, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    while (!watches[0].revents) {
        if (poll(watches, COUNT_OF(watches), watches[1].fd < 0 ? PATIENCE : -1) == 0)
            return false;
        if (watches[1].revents && signals_take(signals))
            watches[1].fd = -1;
    }
    pthread_join(self->thread, NULL);
    self->is_running = false;
    return true;
}

void copier_finish(struct copier *copier, int signals, struct warnings *warnings)
{
    close_queue(copier);
    if (copier->is_running && !await_thread(copier, signals))
        warnings_add(warnings, "stopped before all binaries were in the build-id cache");
    else if (copier->failures == 1)
        warnings_add(warnings, "the build-id cache lacks a binary: %s", copier->first_failure.message);
    else if (copier->failures)
        warnings_add(warnings, "the build-id cache lacks %zu binaries, first %s", copier->failures,
                     copier->first_failure.message);
}
