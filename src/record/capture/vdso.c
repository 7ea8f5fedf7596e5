#include "record/capture/vdso.h"

#include "elf/image.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

/* `descriptor` holds the image at `offset`. */
static void embed_from(struct vdsos *vdsos, struct stream *stream, bool is_64_bit, int descriptor,
                       uint64_t offset)
{
    uint8_t start[sizeof(Elf64_Ehdr)];
    struct elf_header header;
    if (pread(descriptor, start, sizeof start, (off_t)offset) != (ssize_t)sizeof start ||
        !elf_header_decode((struct span){start, sizeof start}, &header) || header.is_64_bit != is_64_bit)
        return;
    /* The section table comes last. */
    const uint64_t end = header.sections_offset + elf_section_table_size(&header, header.section_count);
    if (!end || end > EMBEDDED_MAX_SIZE)
        return;
    const size_t size = (size_t)end;
    uint8_t *bytes = allocate(size, 1);
    struct error ignored;
    struct elf_image *image = pread(descriptor, bytes, size, (off_t)offset) == (ssize_t)size
                                  ? elf_image_create("[vdso]", (struct span){bytes, size}, NULL, &ignored)
                                  : NULL;
    if (image) {
        stream_add_embedded(stream, &(struct embedded){.kind = EMBEDDED_KIND_VDSO, .bytes = image->file});
        vdsos->of_width[is_64_bit].is_embedded = true;
        vdsos->of_width[is_64_bit].id = image->build_id;
    }
    elf_image_destroy(image);
    free(bytes);
}

struct build_id vdsos_identify(struct vdsos *vdsos, struct stream *stream, uint32_t tid,
                               const struct task_mapping *mapping)
{
    const bool is_64_bit = mapping->start > UINT32_MAX;
    if (!vdsos->of_width[is_64_bit].is_embedded) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%u/mem", tid);
        const int memory = open(path, O_RDONLY | O_CLOEXEC);
        if (memory >= 0) {
            embed_from(vdsos, stream, is_64_bit, memory, mapping->start);
            close(memory);
        }
    }
    return vdsos->of_width[is_64_bit].id;
}

void vdsos_embed_own(struct vdsos *vdsos, struct stream *stream)
{
    const struct task_mapping own = {.start = getauxval(AT_SYSINFO_EHDR)};
    if (own.start)
        vdsos_identify(vdsos, stream, (uint32_t)getpid(), &own);
}
