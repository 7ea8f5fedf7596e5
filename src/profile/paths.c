#include "profile/paths.h"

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

static void add_row(struct paths *paths, struct path_builder *builder, const struct row *row)
{
    const struct frame_numbers frames = tally_frames(builder->tally, row);
    builder->labels.count = 0;
    array_push(&builder->labels, label_thread(builder, row->thread));
    for (size_t i = 0; i < frames.count; i++)
        array_push(&builder->labels, label_frame(builder, frames.items[i]));

    paths_add(paths,
              (struct call_path){builder->labels.items, builder->labels.count, row->weight, row->samples});
}

void paths_build(struct paths *paths, const struct tally *tally, struct names *names,
                 const struct labeller *labeller)
{
    struct path_builder builder = {.labeller = labeller, .tally = tally, .names = names};
    array_for_each (row, &tally->rows)
        add_row(paths, &builder, row);
    array_deinit(&builder.thread_labels);
    array_deinit(&builder.frame_labels);
    array_deinit(&builder.labels);
}

void paths_deinit(struct paths *paths)
{
    array_deinit(&paths->list);
    interner_deinit(&paths->labels);
}
