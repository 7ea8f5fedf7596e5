/* Reads the recordings that the user named into a store. */
#pragma once

#include "cli/command.h"

/* A copy for reading `path`. Its `filter.times` is its own, and needs array_deinit(). */
struct resolver_options recordings_copy_options(const struct resolver_options *options, const char *path);

/* Adds to the filter of `options` the times that --time gave as percentages of its input. */
bool recordings_resolve_time_shares(const struct invocation *invocation, struct resolver_options *options,
                                    struct error *error);

/* The invocation's one recording, which stays open: close the result after destroying the store. `options`
 * must last as long. Null if it cannot be read, or has no sample that passes. */
struct resolver *recordings_read_one(const struct invocation *invocation, struct resolver_options *options,
                                     struct store *store, struct error *error);

/* Keeps each of several in turn, with one open at a time. One that cannot be read is named, and left out
 * whole. Fails if none has a sample that passes. `options` are for all, but for their input. */
bool recordings_keep(const struct invocation *invocation, const struct resolver_options *options,
                     struct store *store, struct error *error);

/* Also if it is standard input, named "-". */
bool recording_is_pipe(const char *path);
