/* Every sample as `perf script` prints it. */
#pragma once

#include "base/buffer.h"
#include "output/script/options.h"
#include "store/names.h"

struct script;

/* Borrows all four. */
struct script *script_create(const struct script_options *options, const struct resolver *resolver,
                             struct names *names, struct warnings *warnings);
void script_destroy(struct script *script);

/* Drops all that it has kept of stacks, binaries and threads' names. `names` may be null for a while. */
void script_use_names(struct script *script, struct names *names);

/* Whether its function and binary are among those that the options name. */
bool script_wants_sample(struct script *script, const struct resolved_sample *sample);
void script_append_sample(struct script *script, const struct resolved_sample *resolved, struct buffer *out);
/* For every other record, if the options show some. */
void script_append_record(struct script *script, const struct record *record, struct buffer *out);
