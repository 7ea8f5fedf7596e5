/* Which function a PLT entry leads to: by the relocation of the GOT slot that it jumps through. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "elf/image.h"

/* Zeroed but for `image`, it is ready. Relocations are read when the first entry is met. */
struct plt {
    const struct elf_image *image;
    bool is_loaded;
    ARRAY(struct slot_relocation) relocations; /* those of DT_JMPREL first, in their order */
    size_t jump_count;
    struct table by_slot; /* index plus one */
};

struct plt_target {
    uint64_t start;    /* of the entry */
    const char *name;  /* null for an indirect function of the file's own */
    uint64_t resolver; /* of that function, without the Thumb bit */
};

bool plt_find(struct plt *plt, uint64_t address, struct plt_target *target);
void plt_deinit(struct plt *plt);
