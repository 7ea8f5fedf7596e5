/* Allocation that never returns null: when memory runs out the program says so and exits with status 1.
 * Outputs are published only when whole (see sink.h), so that exit leaves nothing half-written. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdlib.h>

_Noreturn void out_of_memory(void);
/* What it does first, such as giving the terminal back; or null. */
void out_of_memory_set_last_act(void (*last_act)(void));

/* Zeroed. Release all of these with free(). */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
/* For a table that is read before it is written, whose fresh pages would otherwise fault twice. */
void *allocate_resident(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
/* The copy is followed by a zero byte. */
void *copy_bytes(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
