#include "ledger/ledger.h"

#include "archive/scratch.h"

#include <dirent.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

/* Under the default model, dlopen() leaves it to each thread to allocate this, and to abort if it cannot. */
static _Thread_local struct ledger *current __attribute__((tls_model("initial-exec")));

struct ledger *ledger_enter(struct ledger *ledger)
{
    struct ledger *previous = current;
    current = ledger;
    return previous;
}

struct ledger *ledger_current(void)
{
    return current;
}

void ledger_abandon(void)
{
    struct ledger *ledger = ledger_enter(NULL);
    ledger->is_abandoned = true;
    longjmp(ledger->entry_point, 1);
}

void ledger_add(enum holding kind, uintptr_t item, size_t size)
{
    struct ledger *ledger = current;
    if (!ledger || ledger->pending.size) /* the table's own memory is not listed */
        return;
    ledger->pending = (struct ledger_item){kind, item, size};
    table_put(&ledger->held[kind], item, size);
    ledger->pending.size = 0;
}

void ledger_remove(enum holding kind, uintptr_t item)
{
    if (current && !current->pending.size)
        table_remove(&current->held[kind], item);
}

static void release(struct ledger_item held)
{
    void *pointer = (void *)held.item;
    switch (held.kind) {
    case HELD_DWARF:
        dwarf_end(pointer);
        break;
    case HELD_ELF:
        elf_end(pointer);
        break;
    case HELD_ZSTD_STREAM:
        ZSTD_freeDStream(pointer);
        break;
    case HELD_LISTING:
        closedir(pointer);
        break;
    case HELD_MAPPING:
        munmap(pointer, held.size);
        break;
    case HELD_DESCRIPTOR:
        close((int)held.item);
        break;
    case HELD_FOLDER:
        remove_tree(pointer);
        free(pointer);
        break;
    default:
        free(pointer);
    }
}

void ledger_deinit(struct ledger *ledger)
{
    for (enum holding kind = 0; kind < HOLDING_COUNT; kind++) {
        if (ledger->pending.size && ledger->pending.kind == kind)
            release(ledger->pending);
        struct table *table = &ledger->held[kind];
        for (size_t i = 0; i < table->capacity; i++)
            if (table->slots[i].value)
                release((struct ledger_item){kind, (uintptr_t)table->slots[i].key,
                                             (size_t)table->slots[i].value});
        table_deinit(table);
    }
}
