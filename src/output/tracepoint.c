#include "output/tracepoint.h"

#include "base/intern.h"
#include "base/table.h"
#include "output/tracepoint_printer.h"
#include "symbol/kernel_symbols.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum {
    MAX_REMEMBERED_SIZE = 4 << 20,
    MAX_FAILURES = 8, /* for one event; each costs a new process */
};

struct tracepoints {
    const struct recording *recording;
    struct binary_set *binaries;
    struct warnings *warnings;
    struct tracepoint_printer printer;
    struct table failures; /* by event index */
    struct kernel_symbols *kernel_symbols;
    struct binary *kernel;
    struct buffer printed, named;

    /* Most samples repeat an earlier one, and need not travel to the printer. */
    struct interner seen;
    struct table texts; /* by their number there */
    size_t remembered_size;
};

struct tracepoints *tracepoints_create(const struct recording *recording, struct warnings *warnings)
{
    struct tracepoints *tracepoints = allocate(1, sizeof *tracepoints);
    tracepoints->recording = recording;
    tracepoints->warnings = warnings;
    return tracepoints;
}

void tracepoints_use_binaries(struct tracepoints *tracepoints, struct binary_set *binaries)
{
    if (tracepoints->kernel_symbols)
        kernel_symbols_destroy(tracepoints->kernel_symbols);
    tracepoints->kernel_symbols = NULL;
    tracepoints->kernel = NULL;
    tracepoints->binaries = binaries;
}

static void forget_texts(struct tracepoints *tracepoints)
{
    interner_deinit(&tracepoints->seen);
    table_clear(&tracepoints->texts);
    tracepoints->remembered_size = 0;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    tracepoint_printer_stop(&tracepoints->printer);
    forget_texts(tracepoints);
    tracepoints_use_binaries(tracepoints, NULL);
    table_deinit(&tracepoints->texts);
    table_deinit(&tracepoints->failures);
    buffer_deinit(&tracepoints->printed);
    buffer_deinit(&tracepoints->named);
    free(tracepoints);
}

static const char *kernel_function(struct tracepoints *tracepoints, uint64_t address, uint64_t *start)
{
    if (!tracepoints->kernel_symbols && tracepoints->binaries) {
        struct binary_set *binaries = tracepoints->binaries;
        tracepoints->kernel_symbols = kernel_symbols_create(binaries, tracepoints->warnings);
        for (size_t i = 0; i < binary_set_count(binaries) && !tracepoints->kernel; i++) {
            if (binary_set_at(binaries, i)->recorded.kind == BINARY_KERNEL)
                tracepoints->kernel = binary_set_at(binaries, i);
        }
    }
    return tracepoints->kernel
               ? kernel_symbols_find(tracepoints->kernel_symbols, tracepoints->kernel, address, start)
               : NULL;
}

/* `mark` is what follows FUNCTION_MARK. Returns where the text goes on. */
static const char *append_function(struct tracepoints *tracepoints, const char *mark, struct buffer *text)
{
    static const char no_offset[] = "+0x0"; /* what "%pS" adds, since the printer knows no function's start */
    char *rest;
    const uint64_t address = strtoull(mark, &rest, 16);
    if (strncmp(rest, FUNCTION_MARK_END, strlen(FUNCTION_MARK_END)) == 0)
        rest += strlen(FUNCTION_MARK_END);
    const bool wants_offset = strncmp(rest, no_offset, strlen(no_offset)) == 0;
    uint64_t start;
    const char *name = kernel_function(tracepoints, address, &start);
    if (!name)
        buffer_printf(text, "0x%" PRIx64, address);
    else if (wants_offset)
        buffer_printf(text, "%s+0x%" PRIx64, name, address - start);
    else
        buffer_append_string(text, name);
    return rest + (wants_offset ? strlen(no_offset) : 0);
}

static struct span name_functions(struct tracepoints *tracepoints, const char *printed)
{
    struct buffer *named = &tracepoints->named;
    named->size = 0;
    for (const char *mark; (mark = strstr(printed, FUNCTION_MARK));) {
        buffer_append(named, printed, (size_t)(mark - printed));
        printed = append_function(tracepoints, mark + strlen(FUNCTION_MARK), named);
    }
    buffer_append_string(named, printed);
    while (named->size && named->data[named->size - 1] == '\n')
        named->size--;
    return buffer_span(named);
}

static bool print_fields(struct tracepoints *tracepoints, const struct sample *sample, struct span *fields)
{
    const struct event *event = sample->event;
    const uint64_t failures = table_get(&tracepoints->failures, event->index);
    if (failures >= MAX_FAILURES)
        return false;
    const struct recording *recording = tracepoints->recording;
    const enum printer_result result = tracepoint_printer_print(
        &tracepoints->printer, recording->tracing_data, event->config, sample->raw, &tracepoints->printed);
    if (result == PRINTER_DONE) {
        *fields = name_functions(tracepoints, buffer_string(&tracepoints->printed));
        return true;
    }
    const bool has_format = result != PRINTER_NO_FORMAT;
    table_put(&tracepoints->failures, event->index, has_format ? failures + 1 : MAX_FAILURES);
    warnings_add(tracepoints->warnings, "%s: fields of %s are left out: %s", recording->name, event->name,
                 has_format ? "libtraceevent failed on its format or its data"
                            : "its format was not recorded");
    return false;
}

bool tracepoints_append_fields(struct tracepoints *tracepoints, const struct sample *sample,
                               struct buffer *text)
{
    if (sample->event->type != PERF_TYPE_TRACEPOINT || !sample->raw.size)
        return false;
    if (tracepoints->remembered_size > MAX_REMEMBERED_SIZE)
        forget_texts(tracepoints);
    uint32_t id; /* the raw bytes begin with the event's own */
    if (!interner_find(&tracepoints->seen, sample->raw.data, sample->raw.size, &id)) {
        struct span fields;
        if (!print_fields(tracepoints, sample, &fields))
            return false;
        id = intern(&tracepoints->seen, sample->raw.data, sample->raw.size);
        table_put_pointer(&tracepoints->texts, id,
                          arena_copy(&tracepoints->seen.arena, fields.data, fields.size));
        tracepoints->remembered_size += sample->raw.size + fields.size;
    }
    buffer_append_printable(text, table_get_pointer(&tracepoints->texts, id));
    return true;
}
