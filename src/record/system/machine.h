/* Facts about the running kernel and its machine. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/system/numbers.h"

#include <time.h>

/* Replaces `contents` with a file of /proc or /sys. */
bool machine_read(struct buffer *contents, const char *path_format, ...) PRINTF_LIKE(2);

typedef ARRAY(char *) name_list;

/* Appends what a folder holds, in the order of the alphabet and without names that start with a dot. */
void machine_list_folder(name_list *names, const char *path_format, ...) PRINTF_LIKE(2);
void name_list_deinit(name_list *names);

/* Where the first file system of this type is mounted, or null. `option`, if not null, must be among those
 * of the mount. Free the result. */
char *machine_find_mount(const char *type, const char *option);

/* The value of the sysctl kernel.NAME. */
int machine_setting(const char *name, int if_unknown);

/* Appends the processors that are "online", or "present". */
void machine_list_cpus(const char *state, id_list *cpus);

/* As `uname -m`, but the kernel's own even where it poses as a 32-bit one. Free the result. */
char *machine_name(void);

/* Puts this thread, and those that it starts, under SCHED_FIFO. Nothing for a priority of zero. */
bool machine_run_in_real_time(int priority, struct error *error);
size_t machine_page_size(void);
