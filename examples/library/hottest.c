/* Lists the functions in which most samples of a recording's first event were taken.
 *
 *     gcc -Wall -Werror hottest.c $(pkg-config --cflags --libs unspool) -o hottest
 *     ./hottest perf.data [SYSROOT]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unspool/unspool.h>

struct row {
    const char *function;
    uint64_t weight;
};

static struct unspool *session;
static struct row *rows;
static size_t row_count;

static enum unspool_status check(enum unspool_status status)
{
    if (status < 0) {
        fprintf(stderr, "hottest: %s\n", unspool_error(session));
        exit(1);
    }
    return status;
}

/* Equal names are the same pointer. */
static struct row *row_of(const char *function)
{
    for (size_t i = 0; i < row_count; i++)
        if (rows[i].function == function)
            return &rows[i];
    rows = reallocarray(rows, row_count + 1, sizeof *rows);
    if (!rows)
        abort();
    rows[row_count] = (struct row){function, 0};
    return &rows[row_count++];
}

static int heavier_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    return (left->weight < right->weight) - (left->weight > right->weight);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: hottest RECORDING [SYSROOT]\n");
        return 2;
    }
    const char *sysroots[] = {argv[2], NULL};
    const struct unspool_options options = {.size = sizeof options, .sysroots = sysroots};
    check(unspool_create(&options, &session));
    struct unspool_recording *recording;
    check(unspool_recording_open(session, argv[1], 0, &recording));

    char event[256] = "";
    uint64_t total = 0;
    for (const struct unspool_sample *sample;
         check(unspool_recording_next(recording, &sample)) == UNSPOOL_OK;) {
        if (!*event)
            snprintf(event, sizeof event, "%s", sample->event);
        if (strcmp(sample->event, event) != 0 || !sample->stack->count)
            continue;
        const struct unspool_symbol *symbol;
        check(unspool_name(session, sample->stack->frames, 1, &symbol));
        row_of(symbol->function)->weight += sample->period;
        total += sample->period;
    }

    if (total)
        qsort(rows, row_count, sizeof *rows, heavier_first);
    for (size_t i = 0; total && i < row_count && i < 20; i++)
        printf("%6.2f%%  %s\n", 100.0 * (double)rows[i].weight / (double)total,
               rows[i].function ? rows[i].function : "[unknown]");

    const char *const *warnings;
    for (size_t i = 0, count = unspool_warnings(session, &warnings); i < count; i++)
        fprintf(stderr, "hottest: %s\n", warnings[i]);
    free(rows);
    unspool_destroy(session);
    return 0;
}
