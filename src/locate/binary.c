#include "locate/binary.h"

#include "elf/container.h"
#include "elf/symbols.h"
#include "kernel/layout.h"
#include "locate/private.h"

void binary_files_destroy(struct binary_files *files)
{
    jit_destroy(files->visible.jit);
    module_deinit(&files->visible.module);
    trail_deinit(&files->code);
    trail_deinit(&files->debug);
    trail_deinit(&files->kallsyms);
    array_for_each (trail, &files->companions) {
        trail_deinit(*trail);
        free(*trail);
    }
    array_deinit(&files->companions);
    interner_deinit(&files->companion_keys);
    array_for_each (text, &files->kallsyms_texts)
        buffer_deinit(text);
    array_deinit(&files->kallsyms_texts);
    array_deinit(&files->likely_ids);
    array_deinit(&files->sampled_offsets);
    free(files);
}

size_t binary_path_length(const struct binary *binary)
{
    static const char mark[] = " (deleted)";
    const char *path = binary->recorded.path;
    const size_t length = strlen(path), mark_length = sizeof mark - 1;
    return length > mark_length && strcmp(path + length - mark_length, mark) == 0 ? length - mark_length
                                                                                  : length;
}

static bool has_files(const struct binary *binary)
{
    const enum binary_kind kind = binary->recorded.kind;
    return kind == BINARY_FILE || kind == BINARY_VDSO || kind == BINARY_MODULE ||
           (kind == BINARY_KERNEL && !binary_is_guest_kernel(binary));
}

static void warn_of_mismatch(const struct binary_files *files, const struct attempt *refused)
{
    const struct build_id *recorded = &files->visible.recorded.build_id;
    if (refused->verdict == VERDICT_OTHER_BUILD && recorded->size)
        warnings_add(files->set->warnings, "not using %s: its build-id is %s, but the recording has %s",
                     refused->place,
                     refused->build_id.size ? build_id_format(&refused->build_id).hex : "missing",
                     build_id_format(recorded).hex);
    else
        warnings_add(files->set->warnings, "not using %s: %s", refused->place,
                     verdict_text(refused->verdict));
}

static enum binary_state settle_state(const struct binary_files *files)
{
    const struct elf_image *code = files->code.image;
    if (code && elf_image_has_id(code, &files->visible.recorded.build_id))
        return BINARY_VERIFIED;
    if (code) {
        warnings_add(files->set->warnings,
                     "some binaries are unverified: the recording has no build-id for them%s",
                     files->set->options.sysroot_count || files->set->options.debug_dir_count
                         ? ", so a rebuilt copy would give wrong names"
                         : "");
        return BINARY_UNVERIFIED;
    }
    const struct attempt *refused = trail_mismatch(&files->code);
    if (refused)
        warn_of_mismatch(files, refused);
    return refused ? BINARY_MISMATCH : BINARY_MISSING;
}

const struct elf_image *binary_code(struct binary *binary)
{
    struct binary_files *files = files_of(binary);
    if (once_begin(&files->code_once)) {
        if (has_files(binary))
            files->set->finder->find_code(files);
        files->state = settle_state(files);
        once_end(&files->code_once);
    }
    return files->code.image;
}

struct binary *binary_holding(struct binary *binary, uint64_t offset)
{
    struct binary *first = binary->recorded.first_mapped;
    const struct elf_image *code = binary_code(first);
    const bool is_elsewhere = code ? !elf_has_code_at(code->file, offset - code->container_offset, 1) ||
                                         offset < code->container_offset
                                   : trail_met_other_format(&files_of(first)->code);
    return is_elsewhere ? binary : first;
}

enum binary_state binary_state(struct binary *binary)
{
    binary_code(binary);
    return files_of(binary)->state;
}

const struct elf_image *binary_debug_file(struct binary *binary)
{
    struct binary_files *files = files_of(binary);
    if (once_begin(&files->debug_once)) {
        binary_code(binary);
        if (has_files(binary) && files->set->finder->find_debug_file)
            files->set->finder->find_debug_file(files);
        once_end(&files->debug_once);
    }
    return files->debug.image;
}

const struct elf_image *binary_find_companion(struct binary *binary, const char *path,
                                              const struct build_id *id, companion_test *test,
                                              const void *context)
{
    struct binary_files *files = files_of(binary);
    binary_debug_file(binary);
    pthread_mutex_lock(&files->lock);
    /* Split units of one name may still be different files: each that was found is put to the test. */
    struct buffer name = {0};
    const struct elf_image *found = NULL;
    for (size_t namesakes = 0;; namesakes++) {
        name.size = 0;
        buffer_printf(&name, "%zu:%s:%s", namesakes, id ? build_id_format(id).hex : "", path ? path : "");
        const uint32_t index = intern(&files->companion_keys, name.data, name.size);
        const bool is_new = index == files->companions.count;
        if (is_new) {
            struct trail *trail = allocate(1, sizeof *trail);
            *trail = (struct trail){.purpose = PURPOSE_COMPANION, .name = copy_string(buffer_string(&name))};
            array_push(&files->companions, trail);
            if (files->set->finder->find_companion)
                files->set->finder->find_companion(files, trail, path, id, test, context);
        }
        found = files->companions.items[index]->image;
        if (is_new || !found || !test || test(found, context))
            break;
    }
    pthread_mutex_unlock(&files->lock);
    buffer_deinit(&name);
    return found;
}

const struct trail *binary_trail(const struct binary *binary, size_t index)
{
    const struct binary_files *files = files_of(binary);
    const struct trail *const fixed[] = {
        [TRAIL_CODE] = &files->code,
        [TRAIL_DEBUG] = &files->debug,
        [TRAIL_KALLSYMS] = &files->kallsyms,
    };
    if (index < TRAIL_FIRST_COMPANION)
        return fixed[index];
    index -= TRAIL_FIRST_COMPANION;
    return index < files->companions.count ? files->companions.items[index] : NULL;
}

static const struct elf_image *any_file(struct binary *binary)
{
    const struct elf_image *code = binary_code(binary);
    return code ? code : binary_debug_file(binary);
}

static void place_vmlinux(struct binary *binary, const struct elf_image *image)
{
    struct binary_files *files = files_of(binary);
    const struct binary_identity *recorded = &binary->recorded;
    const char *name = recorded->reference_symbol;
    if (!name || !*name || !recorded->load_address) {
        files->has_slide = true; /* from before kernels were moved at boot */
        return;
    }
    struct kernel_layout layout = kernel_layout_of_vmlinux(kernel_mapping_of(files), image);
    if (!layout.is_placed)
        layout = kernel_layout_of_vmlinux(kernel_mapping_of(files), binary_debug_file(binary));
    const char *place = trail_taken(image == files->code.image ? &files->code : &files->debug)->place;
    if (!layout.is_placed)
        warnings_add(files->set->warnings, "not using %s: it is stripped, or has no symbol %s", place, name);
    else if (layout.is_other_build && !recorded->build_id.size)
        warnings_add(files->set->warnings, "not using %s: %s", place, verdict_text(VERDICT_OTHER_SIZE));
    else
        files->has_slide = true;
    files->slide = layout.slide;
}

static bool find_kernel_slide(struct binary *binary, const struct elf_image *image, uint64_t *slide)
{
    struct binary_files *files = files_of(binary);
    if (once_begin(&files->slide_once)) {
        place_vmlinux(binary, image);
        once_end(&files->slide_once);
    }
    *slide = files->slide;
    return files->has_slide;
}

bool binary_offset_to_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct elf_image *image = any_file(binary);
    if (!image || binary->recorded.kind != BINARY_KERNEL)
        return image && elf_offset_to_address(image, offset, address);
    uint64_t slide, file_offset;
    if (!find_kernel_slide(binary, image, &slide) ||
        !elf_address_to_offset(image, offset - slide, &file_offset))
        return false;
    *address = offset - slide;
    return true;
}

bool binary_address_to_offset(struct binary *binary, uint64_t address, uint64_t *offset)
{
    const struct elf_image *image = any_file(binary);
    if (!image || binary->recorded.kind != BINARY_KERNEL)
        return image && elf_address_to_offset(image, address, offset);
    uint64_t slide;
    if (!find_kernel_slide(binary, image, &slide))
        return false;
    *offset = address + slide;
    return true;
}
