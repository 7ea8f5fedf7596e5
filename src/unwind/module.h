/* A body of code that tasks map: an ELF file, or what a JIT compiler has generated. The unwinder's user owns
 * it, usually as part of a structure of its own, and supplies its bytes. Threads may share it. */
#pragma once

#include "base/array.h"
#include "base/once.h"
#include "elf/image.h"
#include "unwind/frame.h"

enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_SIGNAL_PAGE, /* the kernel's signal trampolines, at unknown places in it */
    MODULE_UPROBES, /* the kernel's page for probed instructions, and for the trampoline of return probes */
    MODULE_GENERATED,
    MODULE_OTHER, /* nothing is known about its code */
};

struct generated_function {
    const char *name;     /* as its producer gave it, or "" */
    const char *producer; /* the name of the runtime that made it, or "" */
    uint64_t offset;      /* of its first byte, in the module */
    uint64_t address;     /* of its first byte, in the task */
    uint64_t size;
    struct span code, eh_frame; /* either may be empty */
    uint64_t eh_frame_address;
};

/* All that the unwinder asks about a module. Any thread may ask, as late as possible and often. Each answer
 * must stay the same, and last as long as the module. */
struct module_source {
    /* Of a file or the vDSO; null if it is not at hand. There may be a debug file without the code. */
    const struct elf_image *(*code)(struct module *module);
    const struct elf_image *(*debug_file)(struct module *module);
    enum stack_end (*why_no_code)(struct module *module);

    /* Of generated code. */
    bool (*find_generated)(struct module *module, uint64_t offset, struct generated_function *function);
};

struct function_extent {
    uint64_t start, end;
    uint8_t isa_bit; /* of the symbol's value */
};

enum {
    MAX_TABLE_FORMATS = 4,
};

/* Its user sets the first three members, and zeroes the rest. */
struct module {
    const struct module_source *source;
    enum module_kind kind;
    uint32_t index; /* small, and unique among the modules that one unwinder meets */

    struct table_index {
        struct once once;
        void *index;
        void (*destroy)(void *index);
    } tables[MAX_TABLE_FORMATS];
    struct once functions_once;
    ARRAY(struct function_extent) functions;
};

void module_deinit(struct module *module);

static inline bool module_is_elf(const struct module *module)
{
    return module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
}

static inline const struct elf_image *module_code(struct module *module)
{
    return module_is_elf(module) ? module->source->code(module) : NULL;
}

static inline const struct elf_image *module_debug_file(struct module *module)
{
    return module_is_elf(module) ? module->source->debug_file(module) : NULL;
}

/* The code, or else the debug file: either has the program's headers. */
const struct elf_image *module_headers(struct module *module);

/* From a file offset to the address that the module's tables and symbols use. */
bool module_offset_to_address(struct module *module, uint64_t offset, uint64_t *address);

/* The function symbol whose size covers `address`. It reads the symbols' values, never a name. */
bool module_find_function(struct module *module, uint64_t address, struct function_extent *extent);
