/* Unwinds at the steps of a trace, and compares each result with the true stack. */
#pragma once

#include "base/error.h"
#include "support/shadow_stack.h"

enum {
    START_UP_DEPTH = 2, /* __libc_start_main and _start */
};

struct judge;

/* It takes over the trace, and opens the files of its modules. Null on failure. */
struct judge *judge_create(struct trace *trace, bool from_chain, struct error *error);
void judge_destroy(struct judge *judge);

struct traced_file {
    const char *path;
    uint64_t start, end, bias, entry;
};

const struct traced_file *judge_module_at(const struct judge *judge, uint64_t address);
/* qemu's signal trampolines are in a page without a file, as a 32-bit ARM kernel's are. */
void judge_map_signal_page(struct judge *judge, uint64_t pc);
/* Where the function that calls main returns to: a chain is whole without the frames from there on. */
void judge_set_start_up_address(struct judge *judge, uint64_t address);

/* Of the trace's current step. `callers` are outermost first; `escape` is the one under way, or null. */
void judge_step(struct judge *judge, const place_array *callers, const struct escape *escape);

/* A JSON object on each line: one for each place where unwinding first went astray, then the totals with the
 * outcome of every step (see outcomes.py). */
void judge_print(const struct judge *judge, size_t escape_count);
