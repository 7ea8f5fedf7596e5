#include "resolve/stages/stages.h"
#include "resolve/stitch.h"

struct stitching_stage {
    struct stage stage;
    struct stage *upstream;
    struct stitching_options options;
    struct stitcher *stitcher;
    bool has_learned;
    struct unwound completed;
};

/* Of the first pass, only its progress and its end go any further. */
static enum pulled learn(struct stitching_stage *self, struct error *error)
{
    for (struct resolved_sample sample;;) {
        const enum pulled pulled = stage_pull(self->options.first_pass, &sample, error);
        if (pulled == PULLED_SAMPLE)
            stitcher_learn(self->stitcher, sample.sample, sample.unwound);
        else if (pulled == PULLED_PROGRESS || pulled == PULLED_END || pulled == PULLED_FAILED)
            return pulled;
    }
}

static void complete(struct stitching_stage *self, struct resolved_sample *sample)
{
    self->completed = *sample->unwound;
    if (!stitcher_complete(self->stitcher, sample->sample, self->options.max_stack, &self->completed))
        return;
    *self->options.stitched += self->completed.count > sample->unwound->count;
    sample->unwound = &self->completed;
    sample->fingerprint = stack_fingerprint_of(&self->completed);
}

static enum pulled pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    struct stitching_stage *self = (struct stitching_stage *)stage;
    if (!self->has_learned) {
        const enum pulled pulled = learn(self, error);
        if (pulled != PULLED_END)
            return pulled;
        self->has_learned = true;
        source_rewind(self->options.source);
    }
    const enum pulled pulled = stage_pull(self->upstream, sample, error);
    if (pulled == PULLED_SAMPLE)
        complete(self, sample);
    return pulled;
}

static void destroy(struct stage *stage)
{
    stitcher_destroy(((struct stitching_stage *)stage)->stitcher);
    free(stage);
}

struct stage *stitching_stage_create(struct stage *upstream, struct stitching_options options)
{
    struct stitching_stage *self = allocate(1, sizeof *self);
    *self = (struct stitching_stage){
        .stage = {pull, destroy}, .upstream = upstream, .options = options, .stitcher = stitcher_create()};
    return &self->stage;
}
