#include "record/capture/vdso.h"

#include "record/capture/elf_headers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

/* `descriptor` holds the image at `offset`. */
static void embed_from(struct vdsos *vdsos, struct stream *stream, bool is_64_bit, int descriptor,
                       uint64_t offset)
{
    const struct elf_headers headers = elf_headers_read(descriptor, offset);
    if (!headers.size || headers.size > EMBEDDED_MAX_SIZE)
        return;
    const size_t size = (size_t)headers.size;
    uint8_t *image = allocate(size, 1);
    if (pread(descriptor, image, size, (off_t)offset) == (ssize_t)size &&
        (image[EI_CLASS] == ELFCLASS64) == is_64_bit) {
        stream_add_embedded(stream, &(struct embedded){.kind = EMBEDDED_KIND_VDSO, .bytes = {image, size}});
        vdsos->of_width[is_64_bit].is_embedded = true;
        vdsos->of_width[is_64_bit].id = headers.build_id;
    }
    free(image);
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
