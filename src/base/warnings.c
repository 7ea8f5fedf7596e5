#include "base/warnings.h"

#include "base/array.h"
#include "base/intern.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_WARNINGS = 1 << 14, /* `top` may run for days */
};

struct warnings {
    pthread_mutex_t lock;
    struct interner seen;
    ARRAY(const char *) lines;
};

struct warnings *warnings_create(void)
{
    struct warnings *warnings = allocate(1, sizeof *warnings);
    pthread_mutex_init(&warnings->lock, NULL);
    return warnings;
}

void warnings_destroy(struct warnings *warnings)
{
    if (!warnings)
        return;
    pthread_mutex_destroy(&warnings->lock);
    interner_deinit(&warnings->seen);
    array_deinit(&warnings->lines);
    free(warnings);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    if (!warnings)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&warnings->lock);
    const uint32_t id =
        warnings->lines.count < MAX_WARNINGS ? intern(&warnings->seen, line, strlen(line)) : 0;
    if (id == warnings->lines.count)
        array_push(&warnings->lines, interned_string(&warnings->seen, id));
    pthread_mutex_unlock(&warnings->lock);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *const *warnings_list(struct warnings *warnings, size_t *count)
{
    array_sort(&warnings->lines, compare_lines);
    *count = warnings->lines.count;
    return warnings->lines.items;
}

void warnings_hold(struct warnings *warnings)
{
    pthread_mutex_lock(&warnings->lock);
}

void warnings_release(struct warnings *warnings)
{
    pthread_mutex_unlock(&warnings->lock);
}
