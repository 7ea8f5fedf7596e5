/* Names without the parts that change from one build to the next. */
#pragma once

#include "base/span.h"
#include "profile/language.h"

/* "parse" for "parse.isra.0.cold". Borrowed from `name`, which is demangled. */
struct span stable_function_name(const char *name, enum language language);
/* Whether gcc split this off the function whose name it has, which then calls it. */
bool is_outlined_part(const char *linkage_name);

/* Appends "libfoo.so" for "libfoo-2.1.so.6", and "app" for cargo's "app-1f0c6a5e8d2b7c34". */
void append_stable_binary_name(struct buffer *out, const char *name);
