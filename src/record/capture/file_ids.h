/* Build-ids of mapped files, for where the kernel gives none: before Linux 5.12, for processes that were
 * already running, and when the note was not in memory. A zeroed cache is empty. */
#pragma once

#include "base/build_id.h"
#include "base/intern.h"
#include "record/system/tasks.h"

struct file_ids {
    struct interner files; /* by device, inode, size and time */
    ARRAY(struct build_id) ids;
};

/* None unless it is an ELF file that has one. */
struct build_id file_read_build_id(int descriptor);

void file_ids_deinit(struct file_ids *cache);

/* None unless the very file that thread `tid` mapped can still be found. */
struct build_id file_ids_find(struct file_ids *cache, uint32_t tid, const struct task_mapping *mapping);
