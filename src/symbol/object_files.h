/* The source file of each static function, as far as symbols tell: local ones follow an STT_FILE. */
#pragma once

#include "base/table.h"
#include "elf/symbols.h"
#include "symbol/definition.h"

/* A zeroed one is ready. */
struct object_files {
    bool is_read;
    struct table by_address; /* the index of a file's symbol, plus one */
};

/* Of the function whose symbol is `name`, at `start`. `symbols` must be the same at each call. */
struct definition object_files_find(struct object_files *files, const struct elf_symbols *symbols,
                                    const char *name, uint64_t start);
void object_files_deinit(struct object_files *files);
