/* A session, and the way into it that every entry point takes. */
#pragma once

#include "ledger/ledger.h"
#include "library/catalog.h"

#include <sys/queue.h>

struct unspool {
    struct ledger ledger;
    struct error error;
    struct warnings *warnings;

    uint32_t max_frames;
    struct search_options search;
    struct symbol_options naming;
    struct arena arena; /* holds what `search` points to */

    LIST_HEAD(, unspool_process) processes;
    LIST_HEAD(, unspool_recording) recordings;
    struct catalog catalog; /* of all processes; it has no binaries until the first is made */
    struct unwinder *unwinder;
    struct backtrace backtrace;
    size_t usual_stack_use;    /* in bytes; a moving average */
    struct public_stack stack; /* the latest */
};

/* The body of an entry point: evaluates `work`, which gives a status, inside the session's ledger. */
#define RETURN_FROM_SESSION(session, work)                \
    do {                                                  \
        struct ledger *const ledger = &(session)->ledger; \
        if (ledger->is_abandoned)                         \
            return UNSPOOL_NO_MEMORY;                     \
        if (setjmp(ledger->entry_point))                  \
            return UNSPOOL_NO_MEMORY;                     \
        ledger_enter(ledger);                             \
        const enum unspool_status status = (work);        \
        ledger_enter(NULL);                               \
        return status;                                    \
    } while (0)

/* Notes the cause, and returns UNSPOOL_BAD_ARGUMENT. */
#define refuse(session, ...) (fail(&(session)->error, __VA_ARGS__), UNSPOOL_BAD_ARGUMENT)

/* Copies a structure that begins with its size, as this release or a later one declares it. Once a structure
 * has grown, the size that it had before must pass too, and leave the new members zero. */
bool copy_sized(void *copy, size_t size, const void *given, const char *name, struct error *error);
