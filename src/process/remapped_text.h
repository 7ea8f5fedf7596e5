/* Programs put their text on huge pages by mapping other memory over it, and copying it there: BOLT's
 * -hugify, Node's --use-largepages, libhugetlbfs, MySQL, HHVM. No record says that it is a copy. */
#pragma once

#include "perfdata/records.h"
#include "process/address_space.h"

/* If `mmap` has the marks of such a copy, gives the part of it that holds text. `program` may be null. */
bool find_remapped_text(const struct address_space *space, const struct binary *program,
                        const struct mmap_record *mmap, struct mapping *copy);
