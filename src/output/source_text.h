/* A line of a source file as it is shown. */
#pragma once

#include "base/buffer.h"

/* Printable, with its tabs expanded. A very long one is cut between two characters. */
void append_source_text(struct buffer *out, const char *line, size_t tab_width);
