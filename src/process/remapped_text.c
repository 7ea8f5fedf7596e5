#include "process/remapped_text.h"

#include "process/mapping_kind.h"

enum {
    HUGE_PAGE_SIZE = 2 << 20, /* larger ones are multiples of it */
    MAX_MAPPINGS_COVERED = 64,
};

static bool is_text(const struct mapping *mapping)
{
    return mapping->is_copy || (mapping->is_executable && mapping->binary->recorded.kind == BINARY_FILE);
}

/* The text that `mmap` overlaps, as one mapping. False unless all of it is one binary's, at one load address.
 */
static bool find_text(const struct address_space *space, const struct mmap_record *mmap, struct mapping *text)
{
    *text = (struct mapping){0};
    const struct mapping *next = address_space_next(space, mmap->start);
    for (size_t i = 0; next && next->start < mmap->end; i++, next = address_space_next(space, next->end)) {
        if (i == MAX_MAPPINGS_COVERED)
            return false;
        if (!is_text(next))
            continue;
        if (!text->binary)
            *text = *next;
        if (binary_first_mapped(next->binary) != binary_first_mapped(text->binary) ||
            next->start - next->offset != text->start - text->offset)
            return false;
        text->end = next->end;
        text->is_copy &= next->is_copy;
    }
    return text->binary != NULL;
}

/* A scratch file is removed before it is mapped. If the copy begins with the ELF header, it has the build-id.
 */
static bool may_hold_copy(const struct mmap_record *mmap, const struct binary *original)
{
    if (mmap->build_id.size && !build_id_matches(&mmap->build_id, &original->recorded.build_id))
        return false;
    return kind_of_user_path(mmap->path) == BINARY_ANONYMOUS || mmap->is_on_huge_pages ||
           (strstr(mmap->path, " (deleted)") &&
            strncmp(mmap->path, original->recorded.path, binary_path_length(original)) != 0);
}

/* Unmapping leaves no record, so any memory may come to lie where a library was. The program itself stays. */
static bool has_extent_of_copy(const struct mmap_record *mmap, const struct mapping *text, bool is_program)
{
    const uint64_t below = text->start - MIN(text->start, mmap->start),
                   above = mmap->end - MIN(mmap->end, text->end);
    if (text->is_copy && !below && !above)
        return true; /* its protection changes */
    if ((mmap->start | mmap->end) % HUGE_PAGE_SIZE)
        return is_program && mmap->start == text->start && mmap->end == text->end;
    if (is_program || text->is_copy)
        return below < HUGE_PAGE_SIZE && above < HUGE_PAGE_SIZE;
    return !below && above < HUGE_PAGE_SIZE && text->end - text->start >= HUGE_PAGE_SIZE;
}

bool find_remapped_text(const struct address_space *space, const struct binary *program,
                        const struct mmap_record *mmap, struct mapping *copy)
{
    struct mapping text;
    if (!find_text(space, mmap, &text) || !may_hold_copy(mmap, text.binary) ||
        !has_extent_of_copy(mmap, &text, binary_first_mapped(text.binary) == program))
        return false;
    const uint64_t start = MAX(text.start, mmap->start);
    *copy = (struct mapping){
        .start = start,
        .end = MIN(text.end, mmap->end),
        .offset = text.offset + (start - text.start),
        .binary = text.binary,
        .is_executable = mmap->is_executable,
        .is_copy = true,
        .may_hold_generated = true,
    };
    return true;
}

void doubt_remapped_text(const struct address_space *space, struct frame *frame)
{
    const struct mapping *mapping = address_space_find(space, frame->address);
    if (mapping && mapping->is_copy && frame->module && frame->module->kind == MODULE_FILE) {
        frame->module = module_of(address_space_owner(space));
        frame->offset = frame->address;
    }
}
