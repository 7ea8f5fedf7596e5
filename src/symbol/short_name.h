/* Demangled names made short enough to read. */
#pragma once

#include "base/buffer.h"

/* Appends `name` with "<...>" for each long list of template arguments. Operators, Rust's "<T as Trait>",
 * Java's "<init>" and names whose brackets do not balance are kept. */
void append_short_name(struct buffer *text, const char *name);
/* Without any template arguments, and with Rust's "<Type>::method" as "Type::method". */
void append_bare_name(struct buffer *text, const char *name);
