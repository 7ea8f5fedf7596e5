/* A perf map that its runtime goes on writing while the recording is streamed. For any thread. */
#pragma once

#include "jit/code_log.h"
#include "jit/places.h"

struct growing_map;

/* It is empty until the file's size differs from `known_size`. Its versions lie from `first_position` on. The
 * query's path and `options` are borrowed. */
struct growing_map *growing_map_create(const struct jit_file_query *query, const struct jit_options *options,
                                       uint64_t known_size, uint64_t first_position);
void growing_map_destroy(struct growing_map *map);

/* Catches up with the file, unless that was done for a sample of about that `time`; zero always does. Results
 * last as long as the map. `log` gets the one that holds the result. */
const struct code_version *growing_map_find(struct growing_map *map, uint64_t address, uint64_t time,
                                            const struct code_log **log);
const struct code_version *growing_map_at_position(struct growing_map *map, uint64_t position);
