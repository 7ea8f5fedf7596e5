/* Calls libunspool as a text says, one command a line, and writes down what it answers. Numbers and bytes are
 * hexadecimal, and "-" is null.
 *
 *   session FLAGS MAX-FRAMES SYSROOT DEBUG-DIR KALLSYMS     process ARCH PID     maps PATH
 *   map START END OFFSET INODE BUILD-ID PATH                unmap START END      locate ADDRESS FLAGS
 *   unwind FLAGS MASK REGISTERS STACK MEMORY-START MEMORY CHAIN                  names 0|1
 *   recording PATH FLAGS MAX-SAMPLES                        warnings             allocations */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

#include <unspool/unspool.h>

enum {
    MAX_WORDS = 8,
    MAX_ANSWER_SIZE = 8 << 20,
};

struct script {
    struct buffer text;
    ARRAY(struct command {
        struct word {
            const char *text;
            uint64_t number;
            struct buffer bytes;
        } words[MAX_WORDS];
    }) commands;
};

/* One run of a script. It allocates nothing itself. */
struct play {
    char answer[MAX_ANSWER_SIZE];
    size_t size;
    const size_t *allocations; /* how many were made, and how many are live; may be null */
    struct unspool *session;
    struct unspool_process *process;
    struct unspool_recording *recording;
    bool omits_names;
};

void script_read(struct script *script, int descriptor);
void script_deinit(struct script *script);

/* Notes other errors, but stops and returns false when memory runs out. Leaves the session to the caller. */
bool script_play(const struct script *script, struct play *play);
