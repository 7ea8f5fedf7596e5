#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(struct error *error, const char *format, ...)
{
    struct error next; /* the arguments may quote the previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *error = next;
    return false;
}

bool fail_errno(struct error *error, const char *format, ...)
{
    const int cause = errno;
    char subject[sizeof error->message - 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject, sizeof subject, format, arguments);
    va_end(arguments);
    fail(error, "%s: %s", subject, strerror(cause));
    errno = cause;
    return false;
}
