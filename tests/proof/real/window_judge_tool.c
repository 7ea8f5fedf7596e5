/* Unwinds at the steps of a window, and compares the results with the true stacks that it holds.
 *
 *     window_judge_tool WINDOW EVERY
 *
 * It judges one step in EVERY. For the output, see judge.h. */
#include "support/judge.h"
#include "support/window.h"

#include <stdio.h>

/* The escapes are in the order of their ends; `next` is the first that has not ended. */
static const struct escape *escape_at(const struct window *window, size_t step, size_t *next)
{
    while (*next < window->escapes.count && window->escapes.items[*next].escape.end <= step)
        ++*next;
    for (size_t i = *next; i < window->escapes.count; i++) {
        const struct thread_escape *entry = &window->escapes.items[i];
        if (entry->thread == window->thread)
            return entry->escape.first <= step ? &entry->escape : NULL;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const size_t every = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    struct window window = {.trace = every ? trace_load(argv[1]) : NULL};
    if (!window.trace) {
        fputs("usage: window_judge_tool WINDOW EVERY\n", stderr);
        return 2;
    }
    struct error error;
    struct judge *judge = judge_create(window.trace, false, &error);
    if (!judge) {
        fprintf(stderr, "%s: %s\n", argv[1], error.message);
        return 1;
    }
    struct cursor position = window_start(&window);
    for (size_t step = 0, next = 0; window_replay(&window, &position); step++)
        if (step % every == 0)
            judge_step(judge, &window.callers, escape_at(&window, step, &next));
    judge_print(judge, window.escapes.count);
    window_deinit(&window);
    judge_destroy(judge);
    return 0;
}
