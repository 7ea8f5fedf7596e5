/* The names that ocamlopt gives to functions. */
#pragma once

#include "base/buffer.h"

/* Appends "Stdlib.List.map_12" for "camlStdlib__List__map_12", or for "camlStdlib__List.map_12" as it is from
 * OCaml 5.1 on. False, with nothing appended, for any other name. */
bool demangle_ocaml(const char *name, struct buffer *demangled);
