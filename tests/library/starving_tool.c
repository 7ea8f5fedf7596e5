/* starving_tool count|sweep < SCRIPT
 *
 * Stands in for malloc() and mmap(), for libunspool and for the libraries under it. `count` plays a script
 * (see script.h) and prints the answer. `sweep` then plays it twice for each allocation that it made: once
 * with that one failing, and once with all from there on. Each time the answer must be the same, or a
 * beginning of it and UNSPOOL_NO_MEMORY; and no memory, mapping, descriptor or file in $TMPDIR may outlive
 * the session. */
#include "library/script.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* These run before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

enum {
    MAX_ALLOCATIONS = 1 << 16,
    MAX_DESCRIPTORS = 64,
    LIBDW_CRASHED = 98,
    LIBDW_LEAKED,
};

enum count {
    MADE,
    LIVE,
};

static bool is_watching;
static size_t counts[2], first_failure, last_failure;
static const void *callers[MAX_ALLOCATIONS];
static struct {
    const void *block, *caller;
} live[MAX_ALLOCATIONS];
static bool excuses_libdw;

/* A sanitizer's if there is one, else the C library's. */
#define NEXT(name)                                                                                  \
    extern __typeof__(name) sanitizer_##name __asm__("__interceptor_" #name) __attribute__((weak)); \
    extern __typeof__(name) libc_##name __asm__("__libc_" #name)
#define CALL_NEXT(name, ...) (sanitizer_##name ? sanitizer_##name : libc_##name)(__VA_ARGS__)

NEXT(malloc);
NEXT(calloc);
NEXT(realloc);
NEXT(free);

EARLY static bool must_fail(const void *caller)
{
    if (!is_watching)
        return false;
    const size_t number = counts[MADE]++;
    callers[number % MAX_ALLOCATIONS] = caller;
    const bool fails = number >= first_failure && number <= last_failure;
    if (fails)
        errno = ENOMEM;
    return fails;
}

EARLY static void *note(void *block)
{
    if (is_watching && block) {
        live[counts[LIVE]].block = block;
        live[counts[LIVE]++].caller = callers[(counts[MADE] - 1) % MAX_ALLOCATIONS];
    }
    return block;
}

EARLY static void *forget(void *block)
{
    for (size_t i = counts[LIVE]; block && i--;) {
        if (live[i].block == block) {
            live[i] = live[--counts[LIVE]];
            break;
        }
    }
    return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
EARLY void *malloc(size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : note(CALL_NEXT(malloc, size));
}

EARLY void *calloc(size_t count, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : note(CALL_NEXT(calloc, count, size));
}

EARLY void *realloc(void *block, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : note(CALL_NEXT(realloc, forget(block), size));
}

EARLY void free(void *block)
{
    CALL_NEXT(free, forget(block));
}

EARLY void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    if (must_fail(__builtin_return_address(0)))
        return MAP_FAILED;
    __typeof__(mmap) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "mmap64");
    void *mapping = next(address, size, protection, flags, descriptor, offset);
    return mapping == MAP_FAILED || flags & MAP_FIXED ? mapping : note(mapping);
}

EARLY int munmap(void *mapping, size_t size)
{
    return (int)syscall(SYS_munmap, forget(mapping), size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static struct script script;
static struct play expected = {.allocations = counts}, play = {.allocations = counts};

static void require(bool condition, const char *complaint)
{
    if (condition)
        return;
    is_watching = false;
    Dl_info caller = {.dli_fname = "nowhere"};
    dladdr(callers[first_failure % MAX_ALLOCATIONS], &caller);
    fprintf(stderr, "with allocations %zu to %zu failing, from %s: %s\n%.*s", first_failure, last_failure,
            caller.dli_fname, complaint, (int)play.size, play.answer);
    _exit(1);
}

/* Only libdw calls tsearch(). */
static bool is_in_libdw(const void *code)
{
    Dl_info place;
    return dladdr(code, &place) &&
           (strstr(place.dli_fname, "/libdw") || (place.dli_sname && strstr(place.dli_sname, "tsearch")));
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    for (int descriptor = 0; descriptor < MAX_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void check_spent(const struct play *spent)
{
    struct unspool_process *process;
    const struct unspool_sample *sample;
    const char *const *warnings;
    require(strcmp(unspool_error(spent->session), "out of memory") == 0, "the error is another");
    require(
        unspool_process_create(spent->session, NULL, 0, &process) == UNSPOOL_NO_MEMORY && !process &&
            (!spent->process || unspool_process_unmap(spent->process, 0, 1) == UNSPOOL_NO_MEMORY) &&
            (!spent->recording || unspool_recording_next(spent->recording, &sample) == UNSPOOL_NO_MEMORY) &&
            !unspool_warnings(spent->session, &warnings),
        "a spent session works on");
    unspool_process_destroy(spent->process);
    unspool_recording_close(spent->recording);
}

/* Returns how many allocations came before the session was destroyed. */
static size_t run(struct play *into, size_t first, size_t last)
{
    const size_t descriptors = count_descriptors();
    first_failure = first;
    last_failure = last;
    counts[MADE] = counts[LIVE] = 0;
    is_watching = true;
    const bool is_whole = script_play(&script, into);
    const size_t made = counts[MADE];
    last_failure = made - 1;
    if (!is_whole && into->session)
        check_spent(into);
    unspool_destroy(into->session);
    is_watching = false;
    require(is_whole ? into->size == expected.size : into->size <= expected.size,
            "the answer is cut or grown");
    require(memcmp(into->answer, expected.answer, into->size) == 0, "the answer differs");
    for (size_t i = 0; i < counts[LIVE]; i++)
        require(excuses_libdw && is_in_libdw(live[i].caller), "memory or a mapping has leaked");
    require(count_descriptors() == descriptors, "a descriptor has leaked");
    const char *folder = getenv("TMPDIR");
    require(folder && rmdir(folder) == 0 && mkdir(folder, 0700) == 0, "$TMPDIR is not an empty folder");
    return made;
}

static void note_crash(int number)
{
    (void)number;
    _exit(LIBDW_CRASHED);
}

/* libdw mishandles the failure of some of its own allocations. Returns how, or zero. */
static int run_in_child(size_t failure)
{
    if (fork() == 0) {
        excuses_libdw = true;
        signal(SIGSEGV, note_crash);
        signal(SIGABRT, note_crash);
        run(&play, failure, failure);
        _exit(counts[LIVE] ? LIBDW_LEAKED : 0);
    }
    int status;
    wait(&status);
    require(WIFEXITED(status) && WEXITSTATUS(status) != 1, "the child failed");
    return WEXITSTATUS(status);
}

static void sweep(size_t count)
{
    static bool is_libdws[MAX_ALLOCATIONS];
    require(count <= MAX_ALLOCATIONS, "the script allocates too much");
    for (size_t i = 0; i < count; i++)
        is_libdws[i] = is_in_libdw(callers[i]);
    size_t in_libdw = 0, crashes = 0, leaks = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_libdws[i]) {
            const int outcome = run_in_child(i);
            in_libdw++;
            crashes += outcome == LIBDW_CRASHED;
            leaks += outcome == LIBDW_LEAKED;
        } else {
            run(&play, i, i);
            run(&play, i, SIZE_MAX);
        }
    }
    printf("swept\t%zu\t%zu\t%zu\t%zu\n", count, in_libdw, crashes, leaks);
}

int main(int argc, char **argv)
{
    script_read(&script, STDIN_FILENO);
    const size_t count = run(&expected, SIZE_MAX, SIZE_MAX);
    fputs(expected.answer, stdout);
    fflush(stdout);
    if (argc == 2 && strcmp(argv[1], "sweep") == 0)
        sweep(count);
    script_deinit(&script);
    return 0;
}
