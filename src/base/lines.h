/* Text files from users (kallsyms, System.map, perf maps), however an editor or shell saved them. */
#pragma once

#include "base/buffer.h"

/* Rewrites UTF-16, as a Windows shell redirects it, to UTF-8, and drops a byte-order mark. */
void lines_normalize(struct buffer *text);

/* Takes the next line that is not blank off `text`, without blanks around it. LF, CRLF and CR end a line. */
bool lines_next(struct span *text, struct span *line);

/* Takes the next blank-separated word off `line`, and the blanks after it. Empty at the line's end. */
struct span line_take_word(struct span *line);

/* The whole word as a hexadecimal number, with or without "0x". */
bool word_to_hex(struct span word, uint64_t *value);
/* Takes the digits off the front of `text`. False if there are none, or too many. */
bool take_decimal(struct span *text, uint64_t *value);
