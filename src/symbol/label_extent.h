/* How far the code of a symbol without a size can be shown to reach. The next symbol does not tell: the
 * functions between may have lost theirs, as 200 KB of nasm's output has in Debian's libx264. */
#pragma once

#include "unwind/module.h"

/* In bytes, and at most `room`. `value` is the symbol's, with its Thumb bit. */
uint64_t label_extent(struct module *module, uint64_t value, uint64_t room);
