/* Follows the paths through code from one position, with a machine on each. Paths that have crossed fewer
 * calls come first: a call may never return, and then what follows it belongs to something else.
 *
 *     while (explorer_next(explorer)) {    // `path` is the state before `instruction`
 *         explorer_execute(explorer);
 *         explorer_follow(explorer);       // leave this out to drop the path
 *     }
 */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "unwind/analysis/machine.h"

/* Where ordinary instructions can be conditional: what a path takes the flags to be. */
struct predication {
    uint8_t block; /* what is left of a block of conditional instructions, in the architecture's own terms */
    uint8_t holds; /* a condition that is taken to be true, or CONDITION_ALWAYS */
};

#define UNPREDICATED ((struct predication){0, CONDITION_ALWAYS})

struct path {
    struct position at;
    struct predication predication;
    bool is_doubtful; /* it has crossed a call, or guessed where a jump leads */
    bool follows_call;
    bool is_suspect; /* it may have read past a jump table's end, or run into the padding after a function */
    bool is_past_goto;       /* it has taken the code after a computed goto for one of its labels */
    bool had_frame;          /* sp has been below its initial value */
    struct value sp_at_call; /* at the last call crossed */
    struct machine machine;
};

struct path_queue {
    ARRAY(struct path) paths;
    size_t taken;
};

/* A zeroed explorer is ready for explorer_start(). It keeps its memory from one exploration to the next. */
struct explorer {
    struct path path;
    struct instruction instruction;

    const struct code *code;
    bool is_following;
    uint32_t budget;
    ARRAY(struct path) branches;
    struct path_queue doubtful, suspect;
    struct table visited;
};

void explorer_deinit(struct explorer *explorer);

/* The caller may then adjust `path`. `budget` bounds the instructions that are looked at. */
void explorer_start(struct explorer *explorer, const struct code *code, struct position at, uint32_t budget);

bool explorer_next(struct explorer *explorer);
void explorer_execute(struct explorer *explorer);
void explorer_follow(struct explorer *explorer);

/* Leaves only the current path. */
void explorer_drop_others(struct explorer *explorer);

/* After explorer_execute(): whether the instruction jumps to an address that is not known. */
bool explorer_is_at_unknown_jump(const struct explorer *explorer);

/* For an architecture's hooks. */

/* Sets a copy of the path aside, to go on from `at` as soon as the current one ends. */
void explorer_branch(struct explorer *explorer, struct position at, struct predication predication);
/* Sets the path aside until all that are less doubtful have ended. */
void explorer_defer(struct explorer *explorer);
void explorer_defer_as_suspect(struct explorer *explorer);
void explorer_defer_past_goto(struct explorer *explorer);
