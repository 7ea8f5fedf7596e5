/* C++, Rust and OCaml names as perf prints them: without parameters, return types, hashes or clone suffixes.
 */
#pragma once

#include "base/buffer.h"

/* Appends the name. False, with nothing appended, if it is not mangled, is damaged, or is past the limits. */
bool demangle(const char *name, struct buffer *demangled);
