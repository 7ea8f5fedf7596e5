/* DWARF call frame information, as in .eh_frame and .debug_frame: its entries, and how to find one. */
#pragma once

#include "base/array.h"
#include "base/span.h"

struct cfi_section {
    struct span bytes;
    uint64_t address; /* where it is loaded */
    uint8_t word_size;
    bool is_debug_frame;
};

/* A function's entry (FDE), together with the common entry (CIE) that it refers to. */
struct cfi_entry {
    const struct cfi_section *section;
    uint64_t start, end;
    uint64_t next_start; /* of the next entry in the index, which hides the rest of this one */
    struct span initial_program, program;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t address_encoding;
    bool is_signal_frame;
};

struct cfi_index_row {
    uint64_t start;
    uint64_t offset;
};

/* Finds entries by address: through the linker's table in .eh_frame_hdr, or else through its own. */
struct cfi_index {
    struct cfi_section section;
    struct span linker_table;
    uint64_t linker_table_base;
    ARRAY(struct cfi_index_row) rows;
};

/* Where .eh_frame_hdr says that .eh_frame is. */
bool cfi_header_find_section(const struct cfi_section *header, uint64_t *address);

/* `header` is .eh_frame_hdr, or null. Without a usable one, this reads the whole section. */
void cfi_index_init(struct cfi_index *index, const struct cfi_section *section,
                    const struct cfi_section *header);
void cfi_index_deinit(struct cfi_index *index);

bool cfi_index_find(const struct cfi_index *index, uint64_t address, struct cfi_entry *entry);

struct cursor;

/* An address in one of the DW_EH_PE encodings, from a cursor over part of `section`. */
uint64_t cfi_read_address(const struct cfi_section *section, struct cursor *cursor, uint8_t encoding);
