#include "locate/search/loose_files.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/shortage.h"
#include "base/sorted.h"

#include <elf.h>
#include <errno.h>
#include <fts.h>

static uint64_t key_of(const struct build_id *id, const char *name)
{
    return id->size ? hash_bytes(id->bytes, BUILD_ID_RECORDED_SIZE) : ~hash_bytes(name, strlen(name));
}

/* Stripping changes none of this. */
static uint64_t key_of_layout(const struct elf_image *image)
{
    uint64_t key = hash_combine(image->machine, image->entry);
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].type == PT_LOAD && image->segments[i].flags & PF_X)
            key = hash_combine(key, image->segments[i].address + image->segments[i].memory_size);
    return key;
}

static bool add_file(struct loose_files *files, const FTSENT *entry)
{
    struct error ignored;
    struct elf_image *image = elf_image_open(NULL, entry->fts_path, &ignored);
    if (!image)
        return false;
    const char *path = arena_copy(&files->paths, entry->fts_path, entry->fts_pathlen);
    array_push(&files->entries, (struct loose_file){key_of(&(struct build_id){0}, path_name(path)), path});
    const uint64_t key = image->build_id.size ? key_of(&image->build_id, "") : key_of_layout(image);
    array_push(&files->entries, (struct loose_file){key, path});
    elf_image_close(image);
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Links to files count. Links to folders are not followed: one link to "/" would have the whole disk read. */
static void add_folder(struct loose_files *files, const char *folder, struct warnings *warnings)
{
    char *const roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!walk) {
        shortage_check(folder);
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        const bool is_given = entry->fts_level == FTS_ROOTLEVEL;
        errno = entry->fts_errno;
        shortage_check(entry->fts_path);
        if (entry->fts_info == FTS_DNR && is_given)
            warnings_add(warnings, "not using --debug-dir %s: %s", folder, strerror(entry->fts_errno));
        if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) && !add_file(files, entry) && is_given)
            warnings_add(
                warnings,
                "not using --debug-dir %s: it is no ELF file and no tar file; unpack a package first",
                folder);
    }
    fts_close(walk);
}

static const struct loose_file *with_key(const struct loose_files *files, uint64_t key, size_t *count)
{
    const struct loose_file *entries = files->entries.items;
    const size_t end = count_up_to_key(entries, files->entries.count, sizeof *entries, key);
    for (*count = 0; *count < end && entries[end - *count - 1].key == key;)
        ++*count;
    return *count ? &entries[end - *count] : NULL;
}

const struct loose_file *loose_files_find(struct loose_files *files, const struct search_options *options,
                                          const struct build_id *id, const char *name,
                                          struct warnings *warnings, size_t *count)
{
    if (once_begin(&files->once)) {
        for (size_t i = 0; i < options->debug_dir_count; i++)
            add_folder(files, options->debug_dirs[i], warnings);
        sort_by_key(files->entries.items, files->entries.count, sizeof *files->entries.items);
        once_end(&files->once);
    }
    return with_key(files, key_of(id, name), count);
}

const struct loose_file *loose_files_like(const struct loose_files *files, const struct elf_image *image,
                                          size_t *count)
{
    return with_key(files, key_of_layout(image), count);
}

void loose_files_deinit(struct loose_files *files)
{
    array_deinit(&files->entries);
    arena_deinit(&files->paths);
}
