/* A kind of unwind table. Each architecture lists those that its modules can have. */
#pragma once

#include "base/range.h"
#include "unwind/rule.h"

/* The range that one entry of a table covers. */
struct table_entry {
    uint64_t start, end;
    bool is_one_function; /* or one part of a function. An exidx entry may hold more. */
    struct range alike;   /* addresses that are known to get the same entry */
};

struct table_format {
    /* Null if the module has no such table. Called once, when the formats before it have first failed. */
    void *(*index_create)(struct module *module, const struct architecture *architecture);
    void (*index_destroy)(void *index);
    /* `rule` may be null. */
    bool (*find)(const void *index, const struct architecture *architecture, uint64_t address,
                 struct table_entry *entry, struct rule *rule);
};

extern const struct table_format eh_frame_format, debug_frame_format, sframe_format, exidx_format,
    pclntab_format;

/* A loaded table: by its segment, as stripping can remove the section headers, or else by its section. Empty
 * for a null image. */
struct span find_loaded_table(const struct elf_image *image, uint32_t segment_type, const char *section_name,
                              uint64_t *address);
