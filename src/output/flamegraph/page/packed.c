#include "output/flamegraph/page/packed.h"

#include "output/flamegraph/model/preorder.h"

enum {
    BASE = 31,
    LAST_DIGITS = '=',
    LEADING_DIGITS = ']',
};

/* JavaScript has no more exact integers, and a sum of differences must come out right. */
#define GREATEST_EXACT (UINT64_C(1) << 51)

static void pack(struct buffer *out, uint64_t value)
{
    for (; value >= BASE; value /= BASE)
        buffer_append_char(out, (char)(LEADING_DIGITS + value % BASE));
    buffer_append_char(out, (char)(LAST_DIGITS + value));
}

static void pack_difference(struct buffer *out, uint64_t value, uint64_t *last)
{
    value = MIN(value, GREATEST_EXACT);
    pack(out, value >= *last ? (value - *last) * 2 : (*last - value) * 2 - 1);
    *last = value;
}

/* Returns the number of nodes. */
static uint64_t pack_rows(struct flame_profile *profile, struct sink *sink, uint32_t *positions)
{
    struct buffer *out = &sink->buffer;
    struct preorder order;
    preorder_init(&order, profile, NODE_OF_FRAME);
    uint64_t nodes = 1;
    struct preorder_step step;
    for (uint32_t position = 0; sink_drain(sink) && preorder_next(&order, &step); position++) {
        pack(out, step.left);
        pack(out, step.stack.count - step.shared);
        for (size_t i = step.shared; i < step.stack.count; i++)
            pack(out, step.stack.items[i]);
        const struct flame_row row = profile->row(profile, step.row);
        const uint64_t fields[] = {row.thread, row.series, row.weight, row.samples};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            pack(out, fields[i]);
        nodes += step.stack.count - step.shared;
        positions[step.row] = position;
    }
    preorder_deinit(&order);
    return nodes;
}

/* Returns their number. */
static uint64_t pack_moments(struct flame_profile *profile, struct sink *sink, const uint32_t *positions)
{
    struct buffer *out = &sink->buffer;
    uint64_t time = 0, period = 0, count = 0;
    for (size_t i = 0; i < profile->moment_count && sink_drain(sink); i++) {
        struct flame_moment moment;
        if (!profile->moment(profile, i, &moment))
            continue;
        count++;
        pack(out, positions[moment.row]);
        pack_difference(out, moment.time, &time);
        if (profile->row(profile, moment.row).series == SERIES_SAMPLED)
            pack_difference(out, moment.weight, &period);
        else
            pack(out, MIN(moment.weight, GREATEST_EXACT));
    }
    return count;
}

/* Leaves an empty string open, for characters that need no escape. */
static void open_string(struct json *json, const char *key)
{
    json_string(json, key, "");
    json->out->size--;
}

void packed_write(struct flame_profile *profile, struct json *json, struct sink *sink)
{
    uint32_t *positions = allocate(profile->row_count, sizeof *positions);
    open_string(json, "rows");
    const uint64_t nodes = pack_rows(profile, sink, positions);
    buffer_append_char(json->out, '"');
    open_string(json, "moments");
    const uint64_t moments = pack_moments(profile, sink, positions);
    buffer_append_char(json->out, '"');
    free(positions);

    json_begin_object(json, "counts");
    json_unsigned(json, "nodes", nodes);
    json_unsigned(json, "rows", profile->row_count);
    json_unsigned(json, "moments", moments);
    json_end_object(json);
}
