#include "jit/producer.h"

#include <string.h>

const char *producer_of_jitdump(uint32_t padding)
{
    return padding == 0xdeadbeef ? PRODUCER_V8 : "";
}

const char *producer_of_name(const char *name)
{
    if (strncmp(name, "py::", strlen("py::")) == 0)
        return PRODUCER_CPYTHON;
    const char *after_tag = name + strcspn(name, ": "); /* as in "JS:*main" */
    return after_tag[0] == ':' && after_tag[1] != ':' ? PRODUCER_V8 : "";
}
