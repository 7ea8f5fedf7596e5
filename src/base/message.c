#include "base/message.h"

#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void tell(const char *program, const char *format, ...)
{
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    struct buffer printable = {0};
    buffer_append_printable(&printable, line);
    fprintf(stderr, "%s: %s\n", program, buffer_string(&printable));
    buffer_deinit(&printable);
}
