/* The options of OPTIONS_SOURCE, for every command that shows source or instructions. */
#pragma once

#include "annotate/listing.h"
#include "cli/command.h"

/* What `options` points to lasts as long as the invocation. A failure is a misuse. */
bool annotating_parse(struct invocation *invocation, struct annotate_options *options, struct error *error);

/* Of what the listing lacks, and of source that does not match. */
void annotating_warn(const struct listing *listing, const struct annotate_options *options,
                     struct warnings *warnings);
