/* Entries of a kernel's chain that follow no call, and so must not be blamed on the instruction before. */
#pragma once

#include <stdbool.h>

/* For an address at the very start of `function`. `before` names the byte before it, and may be null. Most
 * such addresses are true: a call that never returns is often its function's last instruction. */
bool is_planted_return(const char *function, const char *before);

/* Whether the entry above this function's is the instruction that an interrupt or a fault stopped at. */
bool is_interrupt_entry(const char *function);
