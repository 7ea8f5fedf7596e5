#include "unwind/analysis/function_starts.h"

#include "unwind/analysis/hooks.h"

enum {
    MAX_FUNCTION_SIZE = 96 << 10,
};

void start_finder_init(struct start_finder *finder, const struct code *code, struct position before,
                       bool may_be_in_prologue)
{
    const uint64_t reach = MIN(before.address - code->address, MAX_FUNCTION_SIZE);
    *finder =
        (struct start_finder){code, before, before.address - reach, .may_be_in_prologue = may_be_in_prologue};
}

void start_finder_deinit(struct start_finder *finder)
{
    array_deinit(&finder->found);
}

bool start_finder_next(struct start_finder *finder, uint64_t *start)
{
    if (!finder->found.count)
        finder->code->architecture->analysis->find_starts(finder, finder->may_be_in_prologue);
    finder->may_be_in_prologue = false;
    if (!finder->found.count)
        return false;
    *start = finder->found.items[--finder->found.count];
    return true;
}
