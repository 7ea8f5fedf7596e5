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

/* How far an analysis can be trusted. */
enum confidence {
    CONFIDENCE_NONE,
    CONFIDENCE_GUESS,  /* it rests on an assumption that is often false */
    CONFIDENCE_LIKELY, /* it assumes that calls return, or that a function starts where it seems to */
    CONFIDENCE_PROVEN,
};

struct path {
    struct position at;
    uint8_t it_state; /* Thumb: what is left of an IT block */
    uint8_t holds;    /* an ARM condition that this path takes to be true, or CONDITION_ALWAYS */
    bool is_doubtful; /* it has crossed a call, or guessed where a jump leads */
    bool follows_call;
    bool is_suspect; /* it may have read past a jump table's end, or run into the padding after a function */
    bool had_frame;  /* sp has been below its initial value */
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

static inline uint8_t it_state_advance(uint8_t state)
{
    return (uint8_t)(state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0);
}
