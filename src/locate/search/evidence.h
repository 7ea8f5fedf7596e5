/* What, short of a build-id, ties a file or this machine to the recording. */
#pragma once

#include "locate/search/search.h"

/* Whether the recorded machine could have run `image` as this binary. */
bool machine_fits(const struct binary_files *files, const struct elf_image *image);

/* Whether a loader would have mapped `image` as it was recorded. */
bool size_fits(const struct binary_identity *recorded, const struct elf_image *image);

/* Whether the file at `path` is the very one that ran, by inode and time. */
enum verdict judge_original(const struct binary_files *files, const char *path);

/* Compares inode, time and size, as far as each means something for a file with that trust. */
enum verdict judge_without_id(const struct binary_files *files, enum trust trust,
                              const struct elf_image *image);

/* Whether the recording is known to come from the kernel that runs this machine, and no sysroot says
 * otherwise. */
bool was_recorded_here(const struct binary_files *files);
