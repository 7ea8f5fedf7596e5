/* The files that running processes have mapped, for the unwinder. A path may by now lead to another file, or
 * mean another in the process's own root, and a file may be written over at any time: none is used unless it
 * is shown to be the one that ran. */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/sample.h"
#include "process/address_space.h"

struct mapped_files *mapped_files_create(void);
void mapped_files_destroy(struct mapped_files *files);

/* A new set, whose files come from here. Those of the last set must not be asked for again. */
struct binary_set *mapped_files_start_set(struct mapped_files *files);
/* Copies the image. */
void mapped_files_add_vdso(struct mapped_files *files, struct span image);
size_t mapped_files_open_count(const struct mapped_files *files);

/* Each file is checked for changes once in a round, and after each sample that `has_read_code`. */
void mapped_files_start_round(struct mapped_files *files);

/* These two enclose the unwinding of a sample, in the thread that made `files`. The second is false if the
 * result may be wrong or needlessly short: the set is then outdated. */
void mapped_files_begin_sample(struct mapped_files *files, const struct sample *sample,
                               const struct address_space *space);
bool mapped_files_end_sample(struct mapped_files *files, const struct unwound *unwound, bool has_read_code);

/* Gives back the files' pages if many have been read since it last did. */
void mapped_files_limit_pages(struct mapped_files *files);
