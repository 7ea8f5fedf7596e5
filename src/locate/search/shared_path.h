/* One path can stand for several files: in two containers, or before and after an upgrade. A mapping without
 * a build-id of its own then has only its inode to tell them apart, and a copy does not keep that. */
#pragma once

#include "locate/search/search.h"

/* For a file that has passed all other checks: whether it is this binary, and not another of its path. */
enum verdict judge_shared_path(const struct binary_files *files, const struct elf_image *image);

/* Whether that refused the build that the recording's table gives for the path, and so its debug file. */
bool is_other_file_of_path(const struct binary_files *files);
