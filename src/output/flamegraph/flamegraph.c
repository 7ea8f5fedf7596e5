#include "output/flamegraph/flamegraph.h"

#include "output/flamegraph/model/recorded.h"
#include "output/flamegraph/page/page.h"
#include "output/flamegraph/picture/picture.h"

void flamegraph_write_html(const struct tally *tally, const struct flamegraph_options *options,
                           struct sink *sink)
{
    struct recorded_profile recorded;
    recorded_profile_init(&recorded, tally, options->title, options->splits_lines, ALL_WEIGHTS);
    page_write(&recorded.profile, options->findings, sink);
    recorded_profile_deinit(&recorded);
}

void flamegraph_write_svg(const struct tally *tally, const struct flamegraph_options *options,
                          struct sink *sink)
{
    struct recorded_profile recorded;
    recorded_profile_init(&recorded, tally, options->title, options->splits_lines, ONE_WEIGHT);
    picture_write(&recorded.profile, sink);
    recorded_profile_deinit(&recorded);
}
