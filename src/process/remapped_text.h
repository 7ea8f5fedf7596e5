/* Programs put their text on huge pages by mapping other memory over it, and copying it there: BOLT's
 * -hugify, Node's --use-largepages, libhugetlbfs, MySQL, HHVM. No record says that it is a copy. */
#pragma once

#include "perfdata/records.h"
#include "process/address_space.h"
#include "unwind/frame.h"

/* If `mmap` has the marks of such a copy, gives the part of it that holds text. `program` may be null. */
bool find_remapped_text(const struct address_space *space, const struct binary *program,
                        const struct mmap_record *mmap, struct mapping *copy);

/* For the outermost frame of a stack that ended in bad memory. If it is in such a copy, the text's own rules
 * do not fit there, so it may be other code after all: the frame becomes one of anonymous memory. */
void doubt_remapped_text(const struct address_space *space, struct frame *frame);
