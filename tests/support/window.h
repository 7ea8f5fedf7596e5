/* A trace of a stretch from the middle of a program's run. Since it lacks the calls made before, it holds the
 * true stack of each step, and since threads and coroutines take turns in it, `stack_top` changes. */
#pragma once

#include "support/shadow_stack.h"

/* Its steps count from the start of the window. */
struct thread_escape {
    uint16_t thread;
    struct escape escape;
};

/* Zeroed but for the trace. The thread and callers are those of the step last added or replayed. */
struct window {
    struct trace *trace;
    ARRAY(struct thread_escape) escapes;
    uint16_t thread;
    place_array callers; /* outermost first */
};

/* The moment's memory runs from the stack pointer to the top of the stack. */
void window_add(struct window *window, const struct moment *now, uint16_t thread, const place_array *callers);
bool window_save(struct window *window, const char *path);

/* Reads the escapes of a loaded trace, and returns the position of the first step. */
struct cursor window_start(struct window *window);
/* Makes the next step the current one. False at the end. */
bool window_replay(struct window *window, struct cursor *position);

/* Leaves the trace. */
void window_deinit(struct window *window);
