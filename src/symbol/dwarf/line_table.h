/* One unit's line table, DWARF 2 to 5.
 *
 * libdw merges a table's sequences by address. Those of functions that the linker discarded start at zero,
 * and their rows then fall among those of real code. So the table is read here, sequence by sequence. */
#pragma once

#include "base/intern.h"
#include "elf/image.h"
#include "symbol/definition.h"
#include "symbol/dwarf/range_index.h"

/* A zeroed table is empty. */
struct line_table {
    const char *compilation_folder;
    ARRAY(const char *) folders;
    ARRAY(struct line_file) files;
    ARRAY(struct line_row) rows;
    ARRAY(uint32_t) sequence_starts; /* in `rows`, and the end of the last */
    ARRAY(struct line_row) openings; /* each sequence's first row, before any other took its place */
    struct range_index sequences;
};

#define NO_CODE UINT64_MAX

/* Reads the table at `offset` of .debug_line, as far as it is whole. Sequences below `code_start` are left
 * out, and none is read for NO_CODE. `compilation_folder` is borrowed, and may be null. */
void line_table_init(struct line_table *table, const struct elf_image *image, uint64_t offset,
                     const char *compilation_folder, uint64_t code_start);
void line_table_deinit(struct line_table *table);

/* Folded functions each have a sequence at the address: `function`, which may be null, chooses among them. */
bool line_table_find(const struct line_table *table, uint64_t address, const struct definition *function,
                     uint32_t *file, uint32_t *line);
/* The full path, kept in `strings`; or null. */
const char *line_table_path(struct line_table *table, uint64_t file, struct interner *strings);
/* The checksum that DWARF 5 may have of the file with that path, which is one of `strings`; or empty. */
struct span line_table_md5(struct line_table *table, const char *path, struct interner *strings);
