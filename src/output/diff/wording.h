/* The words and figures that all forms of a diff share. */
#pragma once

#include "output/diff/diff.h"

/* Its recordings, their samples and the quality of their stacks. */
void append_side(struct buffer *out, const struct comparison *comparison, enum side side);
/* What is known of it. */
void append_noise(struct buffer *out, const struct changes *changes);
/* Only if it has one. */
void append_pace(struct buffer *out, const struct changes *changes);
/* "+25.0%", or "new" and "gone". */
void append_growth(struct buffer *out, const struct change *change);
/* "parse grew by 25.0% in self weight", for each change that the gate refuses; one to a line. */
void append_refusals(struct buffer *out, const struct changes *changes, const struct gate *gate);

bool diff_shows(const struct changes *changes, const struct diff_options *options,
                const struct change_row *row);
