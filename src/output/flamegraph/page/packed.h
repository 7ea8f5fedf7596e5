/* The rows and moments of a page, of which there may be millions, as two JSON strings of numbers. A number is
 * written in base 31, lowest digit first: its last digit counts from '=', and the others from ']'. A signed
 * one is doubled first, and is odd if it is negative.
 *
 * "rows" are in preorder. Each has: how many frames of the row before it lacks; how many it adds; those
 * frames; its thread, series, weight and number of samples.
 *
 * "moments" each have: the position of its row; its time, less that of the moment before; its weight, less
 * that of the last sample if it is a sample too. Those differences are signed. */
#pragma once

#include "base/sink.h"
#include "output/flamegraph/model/profile.h"
#include "output/json.h"

/* Writes those two, and "counts". `json` writes to the sink's buffer. */
void packed_write(struct flame_profile *profile, struct json *json, struct sink *sink);
