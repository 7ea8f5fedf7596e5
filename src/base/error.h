/* Why something failed, as one line for the user: it names the file and the cause.
 *
 * A function that can fail returns false or null, and takes a `struct error *` last. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Both return false, for `return fail(error, ...)`. fail_errno() appends ": " and the text of errno. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool fail_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
