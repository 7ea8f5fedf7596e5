/* The table of functions that Go's runtime needs, and that stripping therefore leaves: their extents, frame
 * sizes, names, lines and inlined calls. It is read in place, and any thread may use it. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "elf/image.h"

/* The first release to write each layout. */
enum go_version {
    GO_1_2,
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

/* For ARM, the linker cuts large code into sections, between which an external linker puts its veneers. */
struct go_text_section {
    uint64_t offset, address;
};

struct pclntab {
    const struct elf_image *image;
    enum go_version version;
    uint8_t word_size, quantum; /* every instruction's size is a multiple of the latter */
    uint32_t function_count;
    struct span names, units, files, values, functions, index;

    /* Since 1.18, what functions and their data are counted from. The latter is zero if not known. */
    ARRAY(struct go_text_section) text;
    uint64_t function_data;
    struct table relocated; /* from a file offset to the pointer there, where the linker has left zeros */
};

enum go_function_flag {
    GO_TOP_FRAME = 1, /* Go's own tracebacks end here */
    GO_WRITES_SP = 2, /* in a way that its frame sizes do not describe */
    GO_ASSEMBLY = 4,
};

struct go_function {
    uint64_t start, end; /* the padding after it included */
    uint8_t id;          /* not zero if the runtime treats it specially. Each release has its own numbers. */
    uint8_t flags;       /* the first two since Go 1.17 */
    uint32_t name, frame_sizes, files, lines, unit;
    uint32_t defer_return; /* the offset of a call of runtime.deferreturn, or zero */
    uint32_t value_count, data_count;
    uint64_t values; /* where the offsets of its further value tables are, in `functions` */
};

struct go_inlined_call {
    const char *function;
    uint64_t call; /* an address whose line and inlined call are those of the caller */
};

/* False, with nothing to release, if the image is null or has no table. */
bool pclntab_init(struct pclntab *table, const struct elf_image *image);
void pclntab_deinit(struct pclntab *table);

/* Only finds code that Go's own tools made: the entries for C code do not tell where it ends. */
bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *function);

/* How far sp lies below its value at the function's entry. */
bool pclntab_frame_size(const struct pclntab *table, const struct go_function *function, uint64_t address,
                        int32_t *size);
bool pclntab_is_assembly(const struct pclntab *table, const struct go_function *function);

/* "" if it is damaged. */
const char *pclntab_name(const struct pclntab *table, const struct go_function *function);
/* Within the innermost inlined call. */
bool pclntab_line(const struct pclntab *table, const struct go_function *function, uint64_t address,
                  const char **file, uint32_t *line);

enum go_inlining {
    GO_NOT_INLINED,
    GO_INLINED,
    GO_INLINING_UNKNOWN, /* before Go 1.16, or in a damaged table */
};

/* The innermost one at `address`. */
enum go_inlining pclntab_inlined_call(const struct pclntab *table, const struct go_function *function,
                                      uint64_t address, struct go_inlined_call *call);
