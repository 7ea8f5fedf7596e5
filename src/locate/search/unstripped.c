#include "locate/search/unstripped.h"

#include "base/hash.h"
#include "elf/symbols.h"

/* Sections are compared, not segments: on ARM the code shares one with the headers, which strip changes, and
 * with the run path, which Buildroot rewrites. */
bool has_same_code(const struct elf_image *code, const struct elf_image *copy)
{
    if (!code || copy->machine != code->machine || copy->entry != code->entry || copy->build_id.size)
        return false;
    const struct elf_section *text = elf_find_section(copy, ".text"), *own = elf_find_section(code, ".text");
    if (!text || !(text->flags & SHF_EXECINSTR) || !text->size || (own && own->size != text->size))
        return false;
    for (size_t i = 0; i < copy->section_count; i++) {
        const struct elf_section *section = &copy->sections[i];
        if (!(section->flags & SHF_EXECINSTR))
            continue;
        const struct span bytes = elf_section_bytes(copy, section);
        if (bytes.size != section->size || !span_starts_with(elf_bytes_at(code, section->address), bytes))
            return false;
    }
    return true;
}

/* A hash of what each function is called, whatever the order. Zero without symbols. */
static uint64_t naming_of(const struct elf_image *image)
{
    const struct elf_symbols symbols = elf_symbols_of(image, SHT_SYMTAB);
    uint64_t sum = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        const char *name = elf_symbol_name(&symbols, symbol.name);
        if (elf_symbol_is_function(&symbol))
            sum += hash_combine(hash_bytes(name, strlen(name)), symbol.value);
    }
    return sum;
}

/* Returns whether any of the files has the code. Builds that differ only in names rule each other out. */
static bool try_candidates(struct file_search *search, const char *name, const struct loose_file *files,
                           size_t count)
{
    ARRAY(const char *) copies = {0};
    uint64_t agreed = 0;
    bool has_rivals = false;
    for (size_t i = 0; i < count; i++) {
        struct error ignored;
        struct elf_image *image = elf_image_open(NULL, files[i].path, &ignored);
        const uint64_t naming =
            image && has_same_code(search->files->code.image, image) ? naming_of(image) : 0;
        elf_image_close(image);
        if (!naming)
            continue;
        has_rivals |= agreed && naming != agreed;
        agreed = naming;
        array_push(&copies, files[i].path);
    }
    if (has_rivals)
        warnings_add(search->files->set->warnings,
                     "several files have the code of %s, but other names for it: give the right one to "
                     "--debug-dir, and not the others",
                     name);
    for (size_t i = 0; !has_rivals && i < copies.count; i++)
        search_try(search, TRUST_GIVEN, NULL, "%s", copies.items[i]);
    array_deinit(&copies);
    return agreed != 0;
}

void try_unstripped_copies(struct file_search *search, const char *name)
{
    struct binary_set *set = search->files->set;
    const struct elf_image *code = search->files->code.image;
    if (search->is_done || search->id.size || !code || !set->options.debug_dir_count)
        return;
    size_t namesake_count, count;
    const struct loose_file *namesakes =
        loose_files_find(&set->loose, &set->options, &search->id, name, set->warnings, &namesake_count);
    const struct loose_file *others = loose_files_like(&set->loose, code, &count);
    if (try_candidates(search, name, namesakes, namesake_count) ||
        try_candidates(search, name, others, count))
        return;
    for (size_t i = 0; i < namesake_count; i++) /* so that the trail says why they were of no use */
        search_try(search, TRUST_GIVEN, NULL, "%s", namesakes[i].path);
}
