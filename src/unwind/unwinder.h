/* From a task's registers and stack bytes, or from the kernel's chain, to frames. An unwinder belongs to one
 * thread. It caches rules but remembers nothing about a sample, so its answers do not depend on which
 * unwinder is asked, or when. Modules must outlive it. */
#pragma once

#include "base/cursor.h"
#include "base/range.h"
#include "unwind/backtrace.h"
#include "unwind/task.h"

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);
/* Of the places in code that it has cached. Its memory grows with them. */
size_t unwinder_site_count(const struct unwinder *unwinder);

/* These add to `backtrace`, and end it. They are false, and leave it alone, if no code is mapped at the pc.
 */
bool unwind_snapshot(struct unwinder *unwinder, const struct task *task, const struct snapshot *snapshot,
                     struct backtrace *backtrace);
/* `entries` holds, as u64, the return addresses that the kernel found by following frame pointers. */
bool unwind_chain(struct unwinder *unwinder, const struct task *task, struct cursor entries,
                  struct backtrace *backtrace);
/* `entries` holds the calls in progress as Intel's Last Branch Record gives them, innermost first: three u64
 * each, of which the first two are the addresses of the call and of its target. */
bool unwind_lbr(struct unwinder *unwinder, const struct task *task, struct cursor entries,
                struct backtrace *backtrace);

/* The offset at which the function around `offset` starts, as far as tables or its code tell. Reads no name.
 */
bool unwind_function_start(struct module *module, uint64_t offset, uint64_t *start);
/* Offsets around `offset` for which that is known to give the same. It may be empty. */
struct range unwind_same_function(struct module *module, uint64_t offset);
