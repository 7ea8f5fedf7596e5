/* The course of a command that describes a recording, and prints none of its samples. */
#pragma once

#include "cli/command.h"

/* Calls `describe` as soon as the recording has told of its machine and its events. */
typedef void recording_describer(const struct invocation *invocation, const struct recording *recording,
                                 struct buffer *out);
enum exit_status describe_recording(struct invocation *invocation, recording_describer *describe);

/* --header-only, with the topology if the command's option --show-info was given. */
enum exit_status describe_header(struct invocation *invocation);
/* --stats */
enum exit_status describe_record_counts(struct invocation *invocation);
