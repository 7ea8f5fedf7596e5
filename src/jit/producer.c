#include "jit/producer.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

const char *producer_of_jitdump(uint32_t padding)
{
    return padding == 0xdeadbeef ? PRODUCER_V8 : "";
}

/* The JVM writes "int a.B.c(long)", and perf-map-agent "La/B;::c". */
static bool is_java_method(const char *name)
{
    if (strstr(name, "::"))
        return name[0] == 'L' && strstr(name, ";::");
    return fnmatch("* *.*(*)", name, 0) == 0 && !strchr(name, ':');
}

const char *producer_of_name(const char *name)
{
    if (strncmp(name, "py::", strlen("py::")) == 0)
        return PRODUCER_CPYTHON;
    if (fnmatch("*::*)\\[*OSR]", name, 0) == 0)
        return PRODUCER_DOTNET;
    if (is_java_method(name))
        return PRODUCER_HOTSPOT;
    const char *after_tag = name + strcspn(name, ": "); /* as in "JS:*main" */
    return after_tag[0] == ':' && after_tag[1] != ':' ? PRODUCER_V8 : "";
}
