#include "record/system/shortages.h"

#include "base/shortage.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

static atomic_int last_cause;

static void note_shortage(const char *file)
{
    (void)file;
    last_cause = errno;
}

void shortages_start_noting(void)
{
    shortage_handle_with(note_shortage);
}

void shortages_report(struct warnings *warnings)
{
    const int cause = last_cause;
    if (cause)
        warnings_add(warnings, "some files could not be read, so stacks or names may be missing: %s; %s",
                     strerror(cause), shortage_remedy(cause));
}
