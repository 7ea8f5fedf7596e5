#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *allocate(size_t count, size_t size)
{
    void *block = calloc(MAX(count, 1), MAX(size, 1));
    if (!block)
        out_of_memory();
    return block;
}

void *reallocate(void *block, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    void *moved = realloc(block, MAX(total, 1));
    if (!moved)
        out_of_memory();
    return moved;
}

void *allocate_resident(size_t count, size_t size)
{
    void *block = reallocate(NULL, count, size);
    explicit_bzero(block, count * size); /* a compiler would turn memset() back into calloc() */
    return block;
}

void *copy_bytes(const void *bytes, size_t size)
{
    char *copy = reallocate(NULL, size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    return copy;
}

char *copy_string(const char *string)
{
    return copy_bytes(string, strlen(string));
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    char *string = reallocate(NULL, (size_t)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(string, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return string;
}
