/* An ELF file in memory. Any thread may use it; what it hands out is immutable and lasts as long. */
#pragma once

#include "base/arch.h"
#include "base/buffer.h"
#include "base/build_id.h"
#include "base/error.h"
#include "elf/headers.h"

struct elf_image {
    const char *path; /* where it was found on this host, or the name that it was given */
    struct span file;
    uint64_t container_offset; /* where `file` begins in a larger one; its creator may set it */
    enum arch arch;
    uint16_t machine, type; /* EM_*, ET_* */
    bool is_64_bit;
    bool swap;         /* its byte order is not the host's */
    bool is_cut_short; /* its section table would lie past its end */
    uint64_t entry;
    struct build_id build_id;
    const struct elf_segment *segments;
    size_t segment_count;
    const struct elf_section *sections; /* none in a file that was stripped of its section table */
    size_t section_count;
    void *owner; /* for its creator, to find what holds the bytes */
};

enum elf_compression {
    ELF_COMPRESSION_NONE,
    ELF_COMPRESSION_ZLIB,
    ELF_COMPRESSION_ZSTD,
};

/* Decompression, from whoever links the libraries for it. Any thread may call these. */
struct elf_expander {
    /* The first `size` bytes that `packed` expands to. */
    bool (*expand_section)(enum elf_compression compression, struct span packed, uint8_t *output,
                           size_t size);
    /* Appends all that `packed` expands to, in whichever format it has. */
    bool (*expand_file)(struct span packed, struct buffer *output);
};

/* Borrows `bytes` and `expander`, and copies `name`. With a null `expander`, compressed sections and
 * MiniDebugInfo count as absent. */
struct elf_image *elf_image_create(const char *name, struct span bytes, const struct elf_expander *expander,
                                   struct error *error);
void elf_image_destroy(struct elf_image *image);

/* Null if there is none. A section without bytes (SHT_NOBITS) counts as none. */
const struct elf_section *elf_find_section(const struct elf_image *image, const char *name);
/* Null outside every PLT, and for a null image. */
const struct elf_section *elf_plt_section_at(const struct elf_image *image, uint64_t address);
const struct elf_segment *elf_find_segment(const struct elf_image *image, uint32_t type);
bool elf_section_is_compressed(const struct elf_section *section);
/* Expanded on first use if compressed. Empty for a null or damaged section. */
struct span elf_section_bytes(const struct elf_image *image, const struct elf_section *section);
/* The same in two steps, into the caller's memory: the size once expanded, and the first `size` bytes. */
uint64_t elf_section_size(const struct elf_image *image, const struct elf_section *section);
bool elf_section_expand(const struct elf_image *image, const struct elf_section *section, uint8_t *output,
                        size_t size);

/* The file's bytes from `address` to the end of the loadable segment that holds it; empty if none does. */
struct span elf_bytes_at(const struct elf_image *image, uint64_t address);
/* Through the loadable segments; an executable one wins. For a debug file, offsets are the program's. They
 * count from the start of any container. */
bool elf_offset_to_address(const struct elf_image *image, uint64_t offset, uint64_t *address);
bool elf_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset);

/* False for a separate debug file, which has the program's headers but not its instructions. */
bool elf_has_code(const struct elf_image *image);
/* The first entry with that DT_* tag in the dynamic segment. */
bool elf_dynamic_value(const struct elf_image *image, uint64_t tag, uint64_t *value);
/* The MiniDebugInfo in .gnu_debugdata, or null. Expanded on first use. It has only the symbols that .dynsym
 * lacks. */
const struct elf_image *elf_mini_debug_info(const struct elf_image *image);
