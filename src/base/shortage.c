#include "base/shortage.h"

#include "base/memory.h"

#include <errno.h>

static shortage_handler *chosen_handler;

void shortage_handle_with(shortage_handler *handler)
{
    chosen_handler = handler;
}

void shortage_check(const char *file)
{
    const int cause = errno;
    if (cause != EMFILE && cause != ENFILE && cause != ENOMEM)
        return;
    if (!chosen_handler)
        out_of_memory();
    chosen_handler(file);
    errno = cause;
}

const char *shortage_remedy(int cause)
{
    return cause == EMFILE   ? "raise 'ulimit -n'"
           : cause == ENFILE ? "raise fs.file-max"
                             : "raise 'ulimit -v' or vm.max_map_count";
}
