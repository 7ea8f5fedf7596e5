#include "profile/paths.h"

enum {
    ROOM_FOR_PATHS = 48 << 20,
    BYTES_BESIDE_LABELS = 100, /* of a path: in the list, the interner and the sort */
    SAMPLES_FOR_A_PART = 64,
};

struct path_builder {
    const struct labeller *labeller;
    const struct tally *tally;
    struct names *names;
    ARRAY(uint32_t) thread_labels, frame_labels; /* the label plus one */
    ARRAY(uint32_t) labels;
};

static uint32_t label_thread(struct path_builder *builder, uint32_t thread)
{
    array_extend(&builder->thread_labels, (size_t)thread + 1);
    uint32_t *known = &builder->thread_labels.items[thread];
    if (!*known)
        *known =
            builder->labeller->thread(builder->labeller->context, tally_thread(builder->tally, thread)) + 1;
    return *known - 1;
}

static uint32_t label_frame(struct path_builder *builder, uint32_t frame)
{
    array_extend(&builder->frame_labels, (size_t)frame + 1);
    uint32_t *known = &builder->frame_labels.items[frame];
    if (UNLIKELY(!*known))
        *known = builder->labeller->frame(builder->labeller->context, names_frame(builder->names, frame)) + 1;
    return *known - 1;
}

void paths_add(struct paths *paths, struct call_path added)
{
    const uint32_t number = intern(&paths->labels, added.labels, added.count * sizeof *added.labels);
    if (number == paths->list.count)
        array_push(&paths->list,
                   (struct call_path){.labels = interned(&paths->labels, number), .count = added.count});
    struct call_path *path = &paths->list.items[number];
    path->weight = add_weights(path->weight, added.weight);
    path->samples += added.samples;
}

/* Valid until the next call. */
static struct call_path label_row(struct path_builder *builder, const struct row *row)
{
    const struct frame_numbers frames = tally_frames(builder->tally, row);
    builder->labels.count = 0;
    array_push(&builder->labels, label_thread(builder, row->thread));
    array_reserve(&builder->labels, frames.count + 1);
    uint32_t *labels = builder->labels.items;
    for (size_t i = 0; i < frames.count; i++)
        labels[i + 1] = label_frame(builder, frames.items[i]);
    return (struct call_path){labels, frames.count + 1, row->weight, row->samples};
}

static void add_row(struct paths *paths, struct path_builder *builder, const struct row *row)
{
    paths_add(paths, label_row(builder, row));
}

static void builder_deinit(struct path_builder *builder)
{
    array_deinit(&builder->thread_labels);
    array_deinit(&builder->frame_labels);
    array_deinit(&builder->labels);
}

void paths_build(struct paths *paths, const struct tally *tally, const struct labeller *labeller)
{
    struct path_builder builder = {.labeller = labeller, .tally = tally, .names = store_names(tally->store)};
    array_for_each (row, &tally->rows)
        add_row(paths, &builder, row);
    builder_deinit(&builder);
}

/* False if they would take more than `room` bytes. Only the rows of `part` count, unless `parts` is null. */
static bool add_rows(struct paths *paths, struct path_builder *builder, const uint8_t *parts, size_t part,
                     size_t room)
{
    size_t size = 0;
    for (size_t i = 0; i < builder->tally->rows.count && size <= room; i++) {
        const size_t known = paths->list.count;
        if (!parts || parts[i] == part)
            add_row(paths, builder, &builder->tally->rows.items[i]);
        if (paths->list.count > known)
            size += BYTES_BESIDE_LABELS + paths->list.items[known].count * sizeof(uint32_t);
    }
    return size <= room;
}

static bool visit_in_order(struct paths *paths, const struct path_visitor *visitor)
{
    array_sort_with(&paths->list, visitor->compare, visitor->context);
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < paths->list.count; i++)
        goes_on = visitor->visit(&paths->list.items[i], visitor->context);
    paths_deinit(paths);
    return goes_on;
}

/* Cuts the order into `count` ranges of about as many paths, by a sample of them, and gives each row's. */
static uint8_t *divide_rows(struct path_builder *builder, const struct path_visitor *visitor, size_t count)
{
    const struct tally *tally = builder->tally;
    struct paths sample = {0};
    for (size_t i = 0; i < count * SAMPLES_FOR_A_PART; i++)
        add_row(&sample, builder, &tally->rows.items[hash_u64(i) % tally->rows.count]);
    array_sort_with(&sample.list, visitor->compare, visitor->context);
    uint8_t *parts = allocate(tally->rows.count, sizeof *parts);
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct call_path path = label_row(builder, &tally->rows.items[i]);
        size_t low = 0, high = count;
        while (high - low > 1) {
            const size_t middle = (low + high) / 2;
            const struct call_path *first = &sample.list.items[middle * sample.list.count / count];
            *(visitor->compare(&path, first, visitor->context) < 0 ? &high : &low) = middle;
        }
        parts[i] = (uint8_t)low;
    }
    paths_deinit(&sample);
    return parts;
}

void paths_visit_sorted(const struct tally *tally, const struct labeller *labeller,
                        const struct path_visitor *visitor)
{
    struct path_builder builder = {.labeller = labeller, .tally = tally, .names = store_names(tally->store)};
    struct paths paths = {0};
    if (add_rows(&paths, &builder, NULL, 0, ROOM_FOR_PATHS)) {
        visit_in_order(&paths, visitor);
    } else {
        const size_t count = MIN(tally->rows.count / paths.list.count * 2 + 1, (size_t)UINT8_MAX);
        paths_deinit(&paths);
        uint8_t *parts = divide_rows(&builder, visitor, count);
        for (size_t part = 0; part < count; part++) {
            add_rows(&paths, &builder, parts, part, SIZE_MAX);
            if (!visit_in_order(&paths, visitor))
                break;
        }
        free(parts);
    }
    builder_deinit(&builder);
}

void paths_deinit(struct paths *paths)
{
    array_deinit(&paths->list);
    interner_deinit(&paths->labels);
}
