#include "jit/code_log.h"

#include "base/sorted.h"

enum {
    SMALLEST_CLASS = 6,
    CLASS_STEP = 2,
    MAX_VERSIONS = 1 << 25,
    MAX_RIVALS_COMPARED = 16,
};

struct cell_entry {
    uint64_t key; /* the cell while the index is sorted; then the version's time */
    uint32_t version;
};

struct cell {
    const struct cell_entry *entries; /* by time */
    size_t count;
};

static unsigned size_class(uint64_t size)
{
    unsigned bits = SMALLEST_CLASS;
    while (size > UINT64_C(1) << bits)
        bits += CLASS_STEP;
    return bits;
}

static uint64_t cell_key(uint64_t address, unsigned bits)
{
    return address >> bits << bits | bits;
}

static bool covers(const struct code_version *version, uint64_t address)
{
    return address - version->address < version->size;
}

bool code_log_add(struct code_log *log, const struct code_version *version)
{
    if (!version->size || version->size > MAX_GENERATED_FUNCTION_SIZE || version->address > INT64_MAX ||
        log->versions.count == MAX_VERSIONS || (log->end_position + version->size) >> POSITION_BITS)
        return false;
    struct code_version added = *version;
    added.position = log->end_position;
    log->end_position += version->size + 1;
    array_push(&log->versions, added);
    return true;
}

static void list_by_cell_and_time(struct code_log *log)
{
    const size_t count = log->versions.count;
    struct cell_entry *by_time = allocate(count, sizeof *by_time);
    for (uint32_t i = 0; i < count; i++)
        by_time[i] = (struct cell_entry){log->versions.items[i].since, i};
    sort_by_key(by_time, count, sizeof *by_time);

    for (size_t i = 0; i < count; i++) {
        const struct code_version *version = &log->versions.items[by_time[i].version];
        const unsigned bits = size_class(version->size);
        const uint64_t first = cell_key(version->address, bits);
        const uint64_t last = cell_key(version->address + version->size - 1, bits);
        log->size_classes |= UINT32_C(1) << bits;
        array_push(&log->entries, (struct cell_entry){first, by_time[i].version});
        if (last != first)
            array_push(&log->entries, (struct cell_entry){last, by_time[i].version});
    }
    free(by_time);
    sort_by_key(log->entries.items, log->entries.count, sizeof *log->entries.items);
}

void code_log_index(struct code_log *log)
{
    list_by_cell_and_time(log);
    struct cell_entry *entries = log->entries.items;
    for (size_t first = 0, end = 0; first < log->entries.count; first = end) {
        const uint64_t key = entries[first].key;
        for (; end < log->entries.count && entries[end].key == key; end++)
            entries[end].key = log->versions.items[entries[end].version].since;
        table_put(&log->cells, key, (uint64_t)first << 32 | (end - first));
    }
}

void code_log_deinit(struct code_log *log)
{
    array_deinit(&log->versions);
    array_deinit(&log->entries);
    table_deinit(&log->cells);
}

/* The cell around `address` in the lowest of `classes`. */
static struct cell find_cell(const struct code_log *log, uint64_t address, uint32_t classes)
{
    const uint64_t found = table_get(&log->cells, cell_key(address, (unsigned)__builtin_ctz(classes)));
    return (struct cell){log->entries.items + (found >> 32), (uint32_t)found};
}

static bool is_later(const struct code_version *a, const struct code_version *b)
{
    return a->since != b->since ? a->since > b->since : a > b;
}

static bool is_in_view(const struct code_log *log, const struct code_version *version,
                       const struct code_query *query)
{
    return covers(version, query->address) &&
           (!query->is_private || version->writer == query->pid ||
            (version->writer == log->versions.items[0].writer && version->since <= query->forked_at));
}

const struct code_version *code_log_find(const struct code_log *log, const struct code_query *query)
{
    const struct code_version *before = NULL, *after = NULL;
    for (uint32_t classes = log->size_classes; classes; classes &= classes - 1) {
        const struct cell cell = find_cell(log, query->address, classes);
        const size_t earlier = count_up_to_key(cell.entries, cell.count, sizeof *cell.entries, query->time);
        for (size_t i = earlier; i-- > 0;) {
            const struct code_version *version = &log->versions.items[cell.entries[i].version];
            if (is_in_view(log, version, query)) {
                before = !before || is_later(version, before) ? version : before;
                break;
            }
        }
        for (size_t i = earlier; !before && i < cell.count; i++) {
            const struct code_version *version = &log->versions.items[cell.entries[i].version];
            if (is_in_view(log, version, query)) {
                after = !after || is_later(after, version) ? version : after;
                break;
            }
        }
    }
    return before ? before : after;
}

bool code_log_is_contested(const struct code_log *log, uint64_t address, const struct code_version *version)
{
    for (uint32_t classes = log->size_classes; classes; classes &= classes - 1) {
        const struct cell cell = find_cell(log, address, classes);
        for (size_t i = 0; i < MIN(cell.count, MAX_RIVALS_COMPARED); i++) {
            const struct code_version *rival = &log->versions.items[cell.entries[i].version];
            if (rival != version && covers(rival, address) && strcmp(rival->name, version->name) != 0)
                return true;
        }
    }
    return false;
}

const struct code_version *code_log_at_position(const struct code_log *log, uint64_t position)
{
    const size_t count =
        count_up_to_key(log->versions.items, log->versions.count, sizeof *log->versions.items, position);
    const struct code_version *version = count ? &log->versions.items[count - 1] : NULL;
    return version && position - version->position < version->size ? version : NULL;
}
