#include "locate/search/loose_files.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/sorted.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>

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

static bool add_file(struct loose_files *files, const char *found)
{
    struct error ignored;
    struct elf_image *image = elf_image_open(NULL, found, &ignored);
    if (!image)
        return false;
    const char *path = arena_copy(&files->paths, found, strlen(found));
    array_push(&files->entries, (struct loose_file){key_of(&(struct build_id){0}, path_name(path)), path});
    const uint64_t key = image->build_id.size ? key_of(&image->build_id, "") : key_of_layout(image);
    array_push(&files->entries, (struct loose_file){key, path});
    elf_image_close(image);
    return true;
}

/* Links to files count. Links to folders are not followed: one link to "/" would have the whole disk read. */
static bool add_folder(struct loose_files *files, const char *folder)
{
    struct folder_listing listing;
    if (!folder_list(folder, strcmp, &listing))
        return false;
    array_for_each (path, &listing.paths) {
        struct stat status;
        if (lstat(*path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(files, *path);
        else
            add_file(files, *path);
    }
    folder_listing_deinit(&listing);
    return true;
}

static void add_given(struct loose_files *files, const char *path, struct warnings *warnings)
{
    if (add_folder(files, path))
        return;
    if (errno != ENOTDIR)
        warnings_add(warnings, "not using --debug-dir %s: %s", path, strerror(errno));
    else if (!add_file(files, path))
        warnings_add(warnings,
                     "not using --debug-dir %s: it is no ELF file and no tar file; unpack a package first",
                     path);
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
            add_given(files, options->debug_dirs[i], warnings);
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
