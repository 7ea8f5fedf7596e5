/* What the user should hear although the work goes on. Libraries collect; only the command line prints. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>

struct warnings;

struct warnings *warnings_create(void);
void warnings_destroy(struct warnings *warnings);

/* Thread-safe. Repeats are dropped, as are those past a generous limit, and all if `warnings` is null. */
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

/* Sorted, so that they do not depend on which thread came first. Valid until the next warnings_add(). */
const char *const *warnings_list(struct warnings *warnings, size_t *count);
/* Around the use of that list, while other threads may add. */
void warnings_hold(struct warnings *warnings);
void warnings_release(struct warnings *warnings);
