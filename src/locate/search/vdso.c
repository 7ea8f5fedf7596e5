#include "locate/search/vdso.h"

#include "base/file.h"
#include "base/folder.h"
#include "locate/search/evidence.h"

#include <elf.h>
#include <sys/auxv.h>

static struct span own_vdso(void)
{
#if UINTPTR_MAX > UINT32_MAX
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
#else
    const Elf32_Ehdr *header = (const Elf32_Ehdr *)getauxval(AT_SYSINFO_EHDR);
#endif
    if (!header)
        return (struct span){0};
    return (struct span){(const uint8_t *)header,
                         header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}

/* Without an id, a cache still answers if it holds just one vDSO for that machine. */
static void try_only_cached_vdso(struct file_search *search, const char *root, const char *cache)
{
    char *folder = format_string("%s/[vdso]", cache);
    char *resolved = root && !search->is_done ? path_resolve_in_root(root, folder) : NULL;
    struct folder_listing listing = {0};
    if (resolved)
        folder_list(resolved, strcmp, &listing);
    char *only = NULL;
    size_t fitting = 0;
    array_for_each (entry, &listing.paths) {
        char *path = format_string("%s/%s/vdso", folder, path_name(*entry));
        struct error ignored;
        struct elf_image *image = elf_image_open(root, path, &ignored);
        if (image && machine_fits(search->files, image) && !fitting++)
            only = copy_string(path);
        elf_image_close(image);
        free(path);
    }
    if (fitting == 1)
        search_try(search, TRUST_GIVEN, root, "%s", only);
    folder_listing_deinit(&listing);
    free(only);
    free(resolved);
    free(folder);
}

void try_vdsos(struct file_search *search)
{
    struct binary_set *set = search->files->set;
    struct span bytes;
    for (size_t i = 0; (bytes = binary_set_embedded(set, EMBEDDED_VDSO, i)).size; i++)
        search_try_bytes(search, TRUST_GIVEN, "the recording's own copy", bytes);
    if (search_may_use_host(set))
        search_try_bytes(search, TRUST_GUESS, "this machine's vDSO", own_vdso());
    /* perf caches only the vDSO of its own kind, so a 32-bit one would be another kernel's. */
    if (!search->id.size && (!search->files->visible.recorded.is_32_bit ||
                             (set->target.arch && !arch_compat(set->target.arch)))) {
        for (size_t i = 0; i < set->options.sysroot_count; i++)
            try_only_cached_vdso(search, set->options.sysroots[i], "/.debug");
        try_only_cached_vdso(search, set->options.buildid_dir, "");
    }
}
