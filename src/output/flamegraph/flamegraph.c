#include "output/flamegraph/flamegraph.h"

#include "output/flamegraph/model/compared.h"
#include "output/flamegraph/model/recorded.h"
#include "output/flamegraph/picture/picture.h"

static void write_profile(struct flame_profile *profile, const struct flamegraph_options *options,
                          struct sink *sink)
{
    if (options->format == FLAMEGRAPH_SVG)
        picture_write(profile, sink);
    else
        page_write(profile, &options->extras, sink);
}

void flamegraph_write(const struct tally *tally, const struct flamegraph_options *options, struct sink *sink)
{
    struct recorded_profile recorded;
    recorded_profile_init(&recorded, tally, options->title, options->splits_lines,
                          options->format == FLAMEGRAPH_SVG ? ONE_WEIGHT : ALL_WEIGHTS);
    write_profile(&recorded.profile, options, sink);
    recorded_profile_deinit(&recorded);
}

void flamegraph_write_changes(const struct changes *changes, enum flamegraph_format format,
                              struct warnings *warnings, struct sink *sink)
{
    struct compared_profile compared;
    compared_profile_init(&compared, changes, warnings);
    write_profile(&compared.profile, &(struct flamegraph_options){.format = format}, sink);
    compared_profile_deinit(&compared);
}
