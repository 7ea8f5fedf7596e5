/* Whether a file's text is what a binary was compiled from. */
#pragma once

#include "annotate/source_file.h"

/* Before the text is changed in any way. */
bool source_has_md5(struct span text, struct span md5);
/* Without a checksum: what speaks against the file, whose lines have been split; or null. Free the result. */
char *source_contradiction(const struct source_file *file, const struct source_evidence *evidence);
