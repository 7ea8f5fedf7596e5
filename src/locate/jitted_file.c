#include "locate/jitted_file.h"

#include "base/file.h"

#include <fnmatch.h>

bool binary_is_jitted_file(const struct binary_identity *recorded)
{
    return recorded->kind == BINARY_FILE &&
           fnmatch("jitted-[0-9]*-[0-9]*.so", path_name(recorded->path), 0) == 0;
}

bool jitted_file_function(const struct elf_image *image, struct generated_function *function)
{
    const struct elf_section *text = image ? elf_find_section(image, ".text") : NULL;
    if (!text)
        return false;
    const struct elf_section *eh_frame = elf_find_section(image, ".eh_frame");
    *function = (struct generated_function){
        .name = "",
        .producer = "",
        .offset = text->offset,
        .address = text->address,
        .size = text->size,
        .code = elf_section_bytes(image, text),
        .eh_frame = elf_section_bytes(image, eh_frame),
        .eh_frame_address = eh_frame ? eh_frame->address : 0,
    };
    return true;
}

/* The mapping is not of whole pages. It is the code, and any unwind data that follows it in the process. */
bool jitted_file_fits(const struct binary_identity *recorded, const struct elf_image *image)
{
    struct generated_function function;
    return jitted_file_function(image, &function) && recorded->mapped_offset == function.offset &&
           (recorded->mapped_size == function.size ||
            (recorded->mapped_size > function.size && elf_find_section(image, ".eh_frame_hdr")));
}
