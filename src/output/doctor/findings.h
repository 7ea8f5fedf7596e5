/* What `doctor` would say of the recordings on a page, for a reader who cannot run it. */
#pragma once

#include "output/json.h"
#include "resolve/resolver.h"

struct findings;

struct findings *findings_create(void);
void findings_destroy(struct findings *findings);

/* A recording's samples, and then its end. `resolver` is null if the recording is left out. */
void findings_add(struct findings *findings, const struct resolved_sample *sample);
void findings_end_recording(struct findings *findings, const struct resolver *resolver,
                            const struct resolver_options *options);

/* The elements of an array, most costly first. */
void findings_write(const struct findings *findings, struct json *json);
