/* jit-PID.dump: timed records of generated code, with its bytes, line tables and unwind data. */
#pragma once

#include "base/error.h"
#include "jit/code_log.h"
#include "jit/producer.h"

struct jitdump {
    const char *producer;
    bool swap;
    bool counts_cycles;  /* its times are the processor's counter, not nanoseconds */
    uint64_t opened_at;  /* on its own clock, as near as it tells; zero if it does not */
    uint64_t line_shift; /* what it adds to each address in a line table */
};

/* The log borrows from `bytes`. After a failure it holds what came before the damage. */
bool jitdump_read(struct span bytes, struct jitdump *dump, struct code_log *log, struct error *error);

static inline bool jitdump_is_from_v8(const struct jitdump *dump)
{
    return dump->producer && strcmp(dump->producer, PRODUCER_V8) == 0;
}
