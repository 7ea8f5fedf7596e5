/* The parts of a frame as printable text, the same in every format. */
#pragma once

#include "base/buffer.h"
#include "profile/tally.h"

/* With `shorten`, without template arguments and parameters. */
void append_function(struct buffer *out, const struct named_frame *frame, bool shorten);
/* The same for a name that comes without its frame. */
void append_function_name(struct buffer *out, const char *name, enum code_origin origin, bool shorten);

/* "file.c:12", without the folder; "??:0" if unknown. */
void append_source_line(struct buffer *out, const struct named_frame *frame);
/* " (file.c:12)", or nothing if unknown. */
void append_source_note(struct buffer *out, const struct named_frame *frame);
/* A thread may have set its name to nothing. */
void append_comm(struct buffer *out, const char *comm);
/* "HOST: " or "RECORDING: " in a split; else nothing. */
void append_part(struct buffer *out, const struct tally_thread *thread);
