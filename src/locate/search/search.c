#include "locate/search/search.h"

#include "locate/manifest.h"
#include "locate/search/evidence.h"
#include "locate/search/shared_path.h"
#include "locate/search/unstripped.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

int debug_detail(const struct elf_image *image)
{
    if (!image)
        return 0;
    if (elf_find_section(image, ".debug_info"))
        return DETAIL_FULL;
    return (elf_find_section(image, ".symtab") ? 2 : 0) + (elf_find_section(image, ".debug_frame") ? 1 : 0);
}

static enum verdict judge_code(const struct file_search *search, enum trust trust,
                               const struct elf_image *image)
{
    const bool is_same_build = elf_image_has_id(image, &search->id);
    const struct binary_identity *recorded = &search->files->visible.recorded;
    if ((!is_same_build || recorded->kind == BINARY_VDSO) && !machine_fits(search->files, image))
        return VERDICT_OTHER_MACHINE;
    if (search->id.size && !is_same_build)
        return VERDICT_OTHER_BUILD;
    if (!elf_has_code(image) && recorded->kind != BINARY_KERNEL) /* the kernel unwinds itself */
        return VERDICT_NO_CODE;
    const enum verdict verdict =
        recorded->build_id.size ? VERDICT_TAKEN : judge_without_id(search->files, trust, image);
    return verdict == VERDICT_TAKEN ? judge_shared_path(search->files, image) : verdict;
}

static enum verdict judge_debug_file(const struct file_search *search, const struct elf_image *image)
{
    if (search->id.size ? !build_id_matches(&search->id, &image->build_id)
                        : !has_same_code(search->files->code.image, image) &&
                              crc32_z(0, image->file.data, image->file.size) != search->checksum)
        return VERDICT_OTHER_BUILD;
    const int in_hand = MAX(debug_detail(search->files->code.image), debug_detail(search->trail->image));
    return debug_detail(image) > in_hand ? VERDICT_TAKEN : VERDICT_NO_DEBUG_INFO;
}

static enum verdict judge_companion(const struct file_search *search, const struct elf_image *image)
{
    const bool fits = (!search->id.size || elf_image_has_id(image, &search->id)) &&
                      (!search->test || search->test(image, search->test_context));
    return fits ? VERDICT_TAKEN : VERDICT_OTHER_BUILD;
}

static enum verdict judge(const struct file_search *search, enum trust trust, const struct elf_image *image)
{
    const enum purpose purpose = search->trail->purpose;
    if (purpose != PURPOSE_CODE)
        return purpose == PURPOSE_DEBUG ? judge_debug_file(search, image) : judge_companion(search, image);
    const enum verdict verdict = judge_code(search, trust, image);
    return trust == TRUST_GUESS && verdict >= VERDICT_OTHER_BUILD ? VERDICT_UNPROVEN : verdict;
}

/* Takes over `place` and `image`. A debug file gives way to a fuller one. */
static void conclude(struct file_search *search, char *place, struct elf_image *image, enum verdict verdict)
{
    struct trail *trail = search->trail;
    struct attempt *attempt = trail_add(trail, place, verdict);
    attempt->build_id = *elf_image_outer_id(image);
    if (image->is_cut_short && (verdict == VERDICT_TAKEN || verdict == VERDICT_NO_DEBUG_INFO))
        warnings_add(search->files->set->warnings, "%s is cut short: copy it again", place);
    if (verdict != VERDICT_TAKEN) {
        elf_image_close(image);
        return;
    }
    array_for_each (earlier, &trail->attempts) {
        if (earlier != attempt && earlier->verdict == VERDICT_TAKEN) {
            earlier->verdict = VERDICT_NO_DEBUG_INFO;
            earlier->content = (struct span){0};
        }
    }
    elf_image_close(trail->image);
    trail->image = image;
    attempt->content = elf_image_outer_bytes(image);
    search->is_done = trail->purpose != PURPOSE_DEBUG || debug_detail(image) == DETAIL_FULL;
}

enum verdict verdict_from_errno(void)
{
    return errno == ENOEXEC                      ? VERDICT_WRONG_FORMAT
           : errno == ENOENT || errno == ENOTDIR ? VERDICT_ABSENT
                                                 : VERDICT_UNREADABLE;
}

static const char *apply_alias(const struct search_options *options, const char *path, const char **alias)
{
    for (size_t i = 0; i < options->alias_count; i++) {
        const size_t length = strlen(options->aliases[i].folder);
        if (strncmp(path, options->aliases[i].folder, length) == 0 &&
            (!path[length] || path[length] == '/')) {
            *alias = options->aliases[i].name;
            return path + length;
        }
    }
    return path;
}

char *place_name(const struct binary_set *set, const char *root, const char *path)
{
    const char *alias = "", *start = apply_alias(&set->options, root ? root : path, &alias);
    if (!root)
        return format_string("%s%s", alias, start);
    return format_string("%s%.*s/%s", alias, (int)folder_length(start), start, path + strspn(path, "/"));
}

static struct elf_image *open_candidate(const struct file_search *search, const char *root, const char *path)
{
    const struct binary_identity *recorded = &search->files->visible.recorded;
    struct error ignored;
    return search->trail->purpose == PURPOSE_CODE
               ? elf_image_open_mapped(root, path, recorded->mapped_offset, recorded->mapped_size, &ignored)
               : elf_image_open(root, path, &ignored);
}

void search_try(struct file_search *search, enum trust trust, const char *root, const char *format, ...)
{
    if (search->is_done)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return;

    char *place = place_name(search->files->set, root, path);
    struct elf_image *image = open_candidate(search, root, path);
    if (image)
        conclude(search, place, image, judge(search, trust, image));
    else
        trail_add(search->trail, place, verdict_from_errno());
}

void search_try_bytes(struct file_search *search, enum trust trust, const char *place, struct span bytes)
{
    struct error ignored;
    struct elf_image *image = search->is_done ? NULL : elf_image_from_bytes(place, bytes, &ignored);
    if (image)
        conclude(search, copy_string(place), image, judge(search, trust, image));
}

/* What the archive's maker checked without a build-id cannot be checked again, and stands. */
static void replay_member(struct file_search *search, const struct stored_attempt *stored)
{
    struct elf_image *image = open_candidate(search, search->files->set->options.archive_dir, stored->member);
    if (!image) {
        trail_add(search->trail, copy_string(stored->place), verdict_from_errno());
        return;
    }
    conclude(search, copy_string(stored->place), image, judge_companion(search, image));
}

void search_replay(struct file_search *search)
{
    const struct manifest *manifest = search->files->set->manifest;
    size_t count = 0;
    const struct stored_attempt *stored =
        manifest ? manifest_find(manifest, &search->files->visible, search->trail, &count) : NULL;
    for (size_t i = 0; i < count && !search->is_done; i++) {
        if (stored[i].member)
            replay_member(search, &stored[i]);
        else
            trail_add(search->trail, copy_string(stored[i].place), stored[i].verdict)->build_id =
                stored[i].build_id;
    }
}
