#include "locate/search/shared_path.h"

#include "isa/instruction.h"
#include "locate/search/evidence.h"

enum {
    MAX_X86_INSTRUCTION = 15,
    RUN_UP = 64, /* decoding that starts within an instruction falls into step sooner than this */
};

enum kinship {
    KINSHIP_SAME,
    KINSHIP_UNSURE,
    KINSHIP_OTHER,
};

/* overlayfs and btrfs show one file on several devices, all of major number zero, and overlayfs may put a
 * layer's number into the upper half of an inode. Mappings that were read from /proc have no generation. */
static enum kinship kinship_of(const struct binary_identity *a, const struct binary_identity *b)
{
    if (!a->inode || !b->inode)
        return KINSHIP_SAME;
    if ((uint32_t)a->inode != (uint32_t)b->inode ||
        (a->inode_generation && b->inode_generation && a->inode_generation != b->inode_generation))
        return KINSHIP_OTHER;
    if (a->device_major == b->device_major && a->device_minor == b->device_minor)
        return KINSHIP_SAME;
    return a->device_major && b->device_major ? KINSHIP_OTHER : KINSHIP_UNSURE;
}

/* One of any 15 bytes in a row starts an instruction, and the run from that one meets every later start. */
static bool may_start_instruction(struct span file, uint64_t offset)
{
    for (uint64_t lead = RUN_UP; offset >= RUN_UP && lead > RUN_UP - MAX_X86_INSTRUCTION; lead--) {
        uint64_t at = offset - lead;
        for (struct instruction instruction;
             at < offset && instruction_decode(ISA_X86_64, span_from(file, at), at, &instruction);)
            at += instruction.size;
        if (at == offset)
            return true;
    }
    return offset < RUN_UP;
}

/* In the wrong file, most samples fall inside an instruction. In the right one, a few can seem to, after
 * data. */
static bool samples_fit(const struct binary_files *files, const struct elf_image *image)
{
    size_t misses = 0;
    for (size_t i = 0; image->arch == ARCH_X86_64 && i < files->sampled_offsets.count; i++)
        misses += !may_start_instruction(image->file, files->sampled_offsets.items[i]);
    return misses < 2 || misses * 4 < files->sampled_offsets.count;
}

static enum verdict judge_fit(const struct binary_files *files, const struct elf_image *image)
{
    return !size_fits(&files->visible.recorded, image) ? VERDICT_OTHER_SIZE
           : !samples_fit(files, image)                ? VERDICT_OTHER_CODE
                                                       : VERDICT_TAKEN;
}

enum verdict judge_shared_path(const struct binary_files *files, const struct elf_image *image)
{
    const struct binary_identity *recorded = &files->visible.recorded;
    bool is_shared = false, has_rival = false;
    for (const struct binary_files *other = files->of_same_path; other && !has_rival;
         other = other->next_of_path) {
        const enum kinship kinship = kinship_of(recorded, &other->visible.recorded);
        is_shared |= kinship != KINSHIP_SAME;
        /* If the table of build-ids has but one for the path, they are copies of one build, or fit badly. */
        has_rival = kinship == KINSHIP_OTHER && !recorded->build_id.size &&
                    !other->visible.recorded.first_mapped && judge_fit(other, image) == VERDICT_TAKEN;
    }
    if (!is_shared || judge_original(files, image->path) == VERDICT_TAKEN)
        return VERDICT_TAKEN;
    const enum verdict verdict =
        judge_fit(recorded->first_mapped ? files_of(recorded->first_mapped) : files, image);
    return verdict == VERDICT_TAKEN && has_rival ? VERDICT_SHARED_PATH : verdict;
}

bool is_other_file_of_path(const struct binary_files *files)
{
    array_for_each (attempt, &files->code.attempts)
        if (attempt->verdict == VERDICT_OTHER_SIZE || attempt->verdict == VERDICT_OTHER_CODE)
            return true;
    return false;
}
