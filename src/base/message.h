/* How both programs speak on standard error. */
#pragma once

#include "base/compiler.h"

/* One line, after "PROGRAM: ". Whatever is not printable in it is escaped. */
void tell(const char *program, const char *format, ...) PRINTF_LIKE(2);
