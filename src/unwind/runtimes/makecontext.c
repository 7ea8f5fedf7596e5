/* glibc's makecontext() gives a coroutine the start of __start_context for a return address. */
#include "unwind/runtime.h"
#include "unwind/sites/site.h"
#include "unwind/tables/tables.h"

static void classify(const struct site_context *context)
{
    struct site *site = context->site;
    const uint64_t address = context->located->at.address;
    struct table_entry entry;
    if (site->role == ROLE_NONE && tables_find(site->module, address, &entry, NULL) && entry.start == address)
        site->role = ROLE_SENTINEL;
}

const struct runtime makecontext_runtime = {.name = "makecontext", .classify = classify};
