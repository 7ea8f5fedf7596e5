/* Runs instructions in the order in which they lie in memory, and follows no jump.
 *
 *     straight_run_start(&run, code, at);
 *     while (straight_run_next(&run))    // `machine` is the state before `instruction`, which lies at `at`
 */
#pragma once

#include "unwind/analysis/machine.h"

struct straight_run {
    const struct code *code;
    struct position at;
    struct instruction instruction;
    struct machine machine;
    unsigned count; /* of the instructions so far, with the current one */
};

static inline void straight_run_start(struct straight_run *run, const struct code *code, struct position at)
{
    run->code = code;
    run->at = at;
    run->count = 0;
    machine_init(&run->machine, code->architecture);
}

/* False where no instruction can be decoded. */
static inline bool straight_run_next(struct straight_run *run)
{
    if (run->count++) {
        machine_execute(&run->machine, run->code, &run->instruction);
        run->at.address += run->instruction.size;
    }
    return code_decode(run->code, run->at, &run->instruction);
}
