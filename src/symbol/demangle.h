/* C++, Rust and OCaml names as perf prints them: no parameters, return types, hashes or clone suffixes. */
#pragma once

#include "base/buffer.h"

/* Appends the name. False, with nothing appended, if it is not mangled, is damaged, or is past the limits. */
bool demangle(const char *name, struct buffer *demangled);

/* Appends what tells a C++ function from its overloads, such as "(char const*) const"; nothing for others. */
void demangle_parameters(const char *name, struct buffer *parameters);

/* Whether it is a C++ name with external linkage, which only one function in a program can have. */
bool is_unique_in_program(const char *name);
