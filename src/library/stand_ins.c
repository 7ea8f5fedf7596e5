/* In place of the files that exit, fork and take a signal. The linker takes no member from a layer's archive
 * whose functions are defined already. */
#include "archive/janitor.h"
#include "base/memory.h"
#include "ledger/ledger.h"
#include "symbol/time_limit.h"

void out_of_memory(void)
{
    ledger_abandon();
}

void janitor_start(struct janitor *janitor, const char *folder)
{
    janitor->folder = folder;
    ledger_remove(HELD_MEMORY, (uintptr_t)folder);
    ledger_add(HELD_FOLDER, (uintptr_t)folder, 1);
}

void janitor_stop(struct janitor *janitor)
{
    ledger_remove(HELD_FOLDER, (uintptr_t)janitor->folder);
}

bool time_limit_run(limited_work *work, void *context)
{
    static const volatile sig_atomic_t never;
    return work(context, &never);
}
