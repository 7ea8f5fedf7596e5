/* From a place in a binary to its function, inline chain and source line. For one thread only. */
#pragma once

#include "base/range.h"
#include "locate/binary_set.h"
#include "symbol/definition.h"

struct symbol_options {
    bool inline_frames;
    bool lines;
    bool demangle;
    bool definitions;
    bool ignores_dwarf; /* even for code that has no symbol, or several */
};

/* Strings are untrusted bytes, and live as long as the symbolizer. */
struct source_frame {
    const char *function;     /* null if unknown; demangled if asked for */
    const char *linkage_name; /* as the file has it */
    const char *file;         /* null if unknown, or if lines were not asked for */
    uint32_t line;
    struct definition definition; /* if asked for */
};

struct symbol {
    /* At least one. Innermost first: all but the last were inlined. Valid as long as the symbolizer. */
    const struct source_frame *frames;
    size_t count;
    uint64_t function_offset; /* where the last frame's function starts, if it has a name */
    /* Null unless identical functions may share the code; else the one that was named. */
    const struct fold *fold;
    struct range alike; /* offsets that are known to get the same answer */
};

struct symbolizer *symbolizer_create(const struct symbol_options *options, struct binary_set *binaries,
                                     struct warnings *warnings);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* `offset` is of the instruction to blame. Does the work anew each time: callers keep the result. */
void symbolize(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset, struct symbol *symbol);

/* The MD5 of a `file` that symbolize() gave for that place. Empty if the compiler kept none, like gcc. */
struct span symbolizer_source_md5(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset,
                                  const char *file);

/* A frame that has been named. */
struct named_caller {
    struct binary *binary;
    uint64_t return_offset;
    const struct fold *fold;
};

/* For code that has a fold: the same, as the function that `caller` calls. False if that cannot be shown. */
bool symbolize_callee(struct symbolizer *symbolizer, const struct named_caller *caller, struct binary *binary,
                      uint64_t offset, struct symbol *symbol);

/* Whether no call precedes this return address of the kernel's, as far as symbols tell. */
bool symbolizer_is_planted_return(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset);
