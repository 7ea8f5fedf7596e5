/* Facts about the running kernel and its machine. */
#pragma once

#include "base/buffer.h"
#include "record/system/numbers.h"

#include <time.h>

/* Replaces `contents` with a file of /proc or /sys. */
bool machine_read(struct buffer *contents, const char *path_format, ...) PRINTF_LIKE(2);

/* The value of the sysctl kernel.NAME. */
int machine_setting(const char *name, int if_unknown);

/* Appends the processors that are "online", or "present". */
void machine_list_cpus(const char *state, id_list *cpus);

/* As `uname -m`, but the kernel's own even where it poses as a 32-bit one. Free the result. */
char *machine_name(void);

uint64_t machine_nanoseconds(clockid_t clock);
size_t machine_page_size(void);
