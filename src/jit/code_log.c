#include "jit/code_log.h"

#include "base/sorted.h"

enum {
    MAX_VERSIONS = 1 << 25,
    MAX_NODES_OF_VERSION = 2 * 27, /* two at each height */
};

struct code_node {
    uint32_t first; /* in the lists; its versions end where the next node's begin */
    bool has_many_names;
};

struct keyed_version {
    uint64_t key;
    uint32_t number;
};

bool code_log_add(struct code_log *log, const struct code_version *version)
{
    if (!version->size || version->size > MAX_GENERATED_FUNCTION_SIZE || version->address > INT64_MAX ||
        log->versions.count == MAX_VERSIONS || (log->end_position + version->size) >> POSITION_BITS)
        return false;
    struct code_version added = *version;
    added.position = log->end_position;
    log->end_position += version->size + 1;
    array_push(&log->versions, added);
    array_push(&log->positions, added.position);
    return true;
}

static void find_edges(struct code_log *log)
{
    array_for_each (version, &log->versions) {
        array_push(&log->edges, version->address);
        array_push(&log->edges, version->address + version->size);
    }
    uint64_t *edges = log->edges.items;
    sort_by_key(edges, log->edges.count, sizeof *edges);
    size_t kept = 0;
    for (size_t i = 0; i < log->edges.count; i++)
        if (!kept || edges[kept - 1] != edges[i])
            edges[kept++] = edges[i];
    log->edges.count = kept;
}

/* The root is 1, and the parent of n is n / 2. Zero below the first edge. */
static size_t leaf_at(const struct code_log *log, uint64_t address)
{
    const size_t passed = count_up_to_key(log->edges.items, log->edges.count, sizeof address, address);
    return passed ? log->edges.count + passed - 1 : 0;
}

/* The fewest nodes that make up the version's addresses. Returns their number. */
static size_t find_nodes(struct code_log *log, const struct code_version *version, size_t *nodes)
{
    size_t count = 0, low = leaf_at(log, version->address), high = low + 1;
    if (log->edges.items[high - log->edges.count] != version->address + version->size)
        high = leaf_at(log, version->address + version->size);
    for (unsigned height = 0; low < high; low /= 2, high /= 2, height++) {
        log->height = MAX(log->height, height);
        if (low % 2)
            nodes[count++] = low++;
        if (high % 2)
            nodes[count++] = --high;
    }
    return count;
}

static size_t node_count(const struct code_log *log)
{
    return 2 * log->edges.count;
}

static void size_nodes(struct code_log *log)
{
    log->nodes = allocate(node_count(log) + 1, sizeof *log->nodes);
    size_t nodes[MAX_NODES_OF_VERSION];
    array_for_each (version, &log->versions)
        for (size_t i = find_nodes(log, version, nodes); i--;)
            log->nodes[nodes[i] + 1].first++;
    for (size_t node = 0; node < node_count(log); node++)
        log->nodes[node + 1].first += log->nodes[node].first;
}

static uint32_t *list_in_order(struct code_log *log, const struct keyed_version *order)
{
    uint32_t *list = allocate(log->nodes[node_count(log)].first, sizeof *list);
    uint32_t *filled = allocate(node_count(log), sizeof *filled);
    size_t nodes[MAX_NODES_OF_VERSION];
    for (const struct keyed_version *next = order; next < order + log->versions.count; next++)
        for (size_t i = find_nodes(log, &log->versions.items[next->number], nodes); i--;)
            list[log->nodes[nodes[i]].first + filled[nodes[i]]++] = next->number;
    free(filled);
    return list;
}

static const struct code_version *listed(const struct code_log *log, const uint32_t *list, size_t place)
{
    return &log->versions.items[list[place]];
}

static bool have_one_name(const struct code_version *a, const struct code_version *b)
{
    return a->name == b->name || strcmp(a->name, b->name) == 0;
}

static void compare_names(struct code_log *log)
{
    for (struct code_node *node = log->nodes; node < log->nodes + node_count(log); node++)
        for (size_t i = node->first + 1; i < node[1].first && !node->has_many_names; i++)
            node->has_many_names =
                !have_one_name(listed(log, log->by_time, i - 1), listed(log, log->by_time, i));
}

void code_log_index(struct code_log *log)
{
    const size_t count = log->versions.count;
    if (!count)
        return;
    find_edges(log);
    size_nodes(log);
    struct keyed_version *order = allocate(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (struct keyed_version){log->versions.items[i].since, i};
    sort_by_key(order, count, sizeof *order);
    log->by_time = list_in_order(log, order);
    compare_names(log);

    bool has_many_writers = false;
    for (size_t i = 0; i < count; i++) {
        order[i].key = (uint32_t)log->versions.items[order[i].number].writer;
        has_many_writers |= order[i].key != order[0].key;
    }
    if (has_many_writers) {
        sort_by_key(order, count, sizeof *order);
        log->by_writer = list_in_order(log, order);
    }
    free(order);
}

void code_log_deinit(struct code_log *log)
{
    array_deinit(&log->versions);
    array_deinit(&log->positions);
    array_deinit(&log->edges);
    free(log->nodes);
    free(log->by_time);
    free(log->by_writer);
}

/* Which versions count: all, or those of one writer up to a time. */
struct code_view {
    bool has_writer;
    uint32_t writer;
    uint64_t until;
};

/* The versions nearest in time, so far. */
struct neighbours {
    const struct code_version *before, *after;
};

static bool is_later(const struct code_version *a, const struct code_version *b)
{
    return a->since != b->since ? a->since > b->since : a > b;
}

static bool is_in_view(const struct code_version *version, const struct code_view *view)
{
    return (!view->has_writer || (uint32_t)version->writer == view->writer) && version->since <= view->until;
}

static void search_node(const struct code_log *log, const struct code_node *node,
                        const struct code_view *view, uint64_t time, struct neighbours *found)
{
    const uint32_t *list = view->has_writer && log->by_writer ? log->by_writer : log->by_time;
    size_t low = node->first, high = node[1].first;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const struct code_version *version = listed(log, list, middle);
        const uint32_t writer = view->has_writer ? (uint32_t)version->writer : view->writer;
        if (writer != view->writer ? writer < view->writer : version->since <= MIN(time, view->until))
            low = middle + 1;
        else
            high = middle;
    }
    const struct code_version *before = low > node->first ? listed(log, list, low - 1) : NULL;
    const struct code_version *after = low < node[1].first ? listed(log, list, low) : NULL;
    if (before && is_in_view(before, view) && (!found->before || is_later(before, found->before)))
        found->before = before;
    if (after && is_in_view(after, view) && (!found->after || is_later(found->after, after)))
        found->after = after;
}

const struct code_version *code_log_find(const struct code_log *log, const struct code_query *query)
{
    const struct code_view own = {query->is_private, (uint32_t)query->pid, UINT64_MAX};
    struct neighbours found = {0};
    size_t node = leaf_at(log, query->address);
    for (unsigned height = 0; node && height <= log->height; node /= 2, height++) {
        const struct code_view inherited = {true, (uint32_t)log->versions.items[0].writer, query->forked_at};
        search_node(log, &log->nodes[node], &own, query->time, &found);
        if (query->is_private && inherited.writer != own.writer)
            search_node(log, &log->nodes[node], &inherited, query->time, &found);
    }
    return found.before ? found.before : found.after;
}

bool code_log_is_contested(const struct code_log *log, uint64_t address, const struct code_version *version)
{
    size_t number = leaf_at(log, address);
    for (unsigned height = 0; number && height <= log->height; number /= 2, height++) {
        const struct code_node *node = &log->nodes[number];
        if (node->has_many_names ||
            (node->first < node[1].first && !have_one_name(listed(log, log->by_time, node->first), version)))
            return true;
    }
    return false;
}

const struct code_version *code_log_at_position(const struct code_log *log, uint64_t position)
{
    const size_t count =
        count_up_to_key(log->positions.items, log->positions.count, sizeof position, position);
    const struct code_version *version = count ? &log->versions.items[count - 1] : NULL;
    return version && position - version->position < version->size ? version : NULL;
}
