#include "locate/kallsyms_file.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/shard_names.h"
#include "base/shortage.h"
#include "input/decompress.h"
#include "kernel/layout.h"
#include "locate/manifest.h"
#include "locate/search/evidence.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

enum {
    MAX_TEXT_SIZE = 256 << 20, /* a distribution's kallsyms has 15 MB */
    MAX_NOTES_SIZE = 1 << 20,
};

/* Debian's /boot/System.map is one line of advice, which looks like a data symbol. */
static enum verdict judge_text(struct span text)
{
    enum verdict verdict = VERDICT_WRONG_FORMAT;
    for (struct kallsyms_line line; verdict != VERDICT_TAKEN && kallsyms_next(&text, &line);)
        if (line.type == 't' || line.type == 'T')
            verdict = line.address ? VERDICT_TAKEN : VERDICT_NO_ADDRESSES;
    return verdict;
}

static struct kernel_layout layout_of(const struct binary_files *files, struct span text)
{
    return kernel_layout_of_kallsyms(kernel_mapping_of(files), text);
}

static struct build_id running_kernel_id(void)
{
    struct buffer notes = {0};
    file_read(NULL, "/sys/kernel/notes", MAX_NOTES_SIZE, &notes);
    const struct build_id id = build_id_from_notes(buffer_span(&notes), 4, false);
    buffer_deinit(&notes);
    return id;
}

/* This machine's /proc/kallsyms may turn up under any name, as in the sysroot "/" or a container's root. */
static bool lists_another_running_kernel(const struct binary_files *files, int descriptor)
{
    struct statfs file_system;
    if (descriptor < 0 || fstatfs(descriptor, &file_system) != 0 || file_system.f_type != PROC_SUPER_MAGIC)
        return false;
    const struct build_id running = running_kernel_id(), *recorded = &files->visible.recorded.build_id;
    if (running.size && recorded->size)
        return !build_id_matches(&running, recorded);
    struct target kernel = files->set->target;
    kernel.hostname = NULL; /* a container has its own */
    return !target_may_be_this_host(&kernel);
}

/* A search through all places. It passes over those that an earlier search tried, and stops at the first new
 * file. */
struct kallsyms_search {
    struct binary_files *files;
    size_t position;
    bool has_found;
    bool needs_same_layout; /* in places that only their name ties to the recorded kernel */
};

static bool is_due(struct kallsyms_search *search)
{
    if (search->has_found || search->position++ < search->files->kallsyms_places_tried)
        return false;
    search->files->kallsyms_places_tried++;
    return true;
}

/* The text may be compressed, and come in any encoding and with any line ending. */
static enum verdict read_text(int descriptor, struct buffer *text)
{
    if (descriptor < 0 || !file_read_all(descriptor, MAX_TEXT_SIZE, text))
        return verdict_from_errno();
    if (compression_of(buffer_span(text)) != COMPRESSION_NONE) {
        struct buffer packed = *text;
        *text = (struct buffer){0};
        const bool is_whole = decompress(buffer_span(&packed), MAX_TEXT_SIZE, text);
        buffer_deinit(&packed);
        if (!is_whole)
            return VERDICT_UNREADABLE;
    }
    lines_normalize(text);
    for (uint8_t *at = text->data;
         text->size && (at = memchr(at, '\r', text->size - (size_t)(at - text->data)));)
        *at = '\n';
    return judge_text(buffer_span(text));
}

/* Takes over `descriptor`, which is -1 if opening has just failed. Copies `place`. */
static enum verdict offer(struct kallsyms_search *search, const char *place, int descriptor)
{
    struct buffer text = {0};
    enum verdict verdict = lists_another_running_kernel(search->files, descriptor)
                               ? VERDICT_OTHER_KERNEL
                               : read_text(descriptor, &text);
    if (descriptor >= 0)
        close(descriptor);
    if (verdict == VERDICT_TAKEN && search->needs_same_layout &&
        layout_of(search->files, buffer_span(&text)).is_other_build) {
        verdict = VERDICT_OTHER_BUILD;
        warnings_add(
            search->files->set->warnings,
            "not using %s: it seems to be from another build of the kernel; --kallsyms takes it all the same",
            place);
    }
    struct attempt *attempt = trail_add(&search->files->kallsyms, copy_string(place), verdict);
    search->has_found = verdict == VERDICT_TAKEN;
    if (search->has_found) {
        attempt->content = buffer_span(&text);
        array_push(&search->files->kallsyms_texts, text);
    } else {
        buffer_deinit(&text);
    }
    return verdict;
}

/* The path is the three parts in a row; a null part rules it out. */
static void try_file(struct kallsyms_search *search, const char *root, const char *first, const char *second,
                     const char *third)
{
    if (!first || !second || !third || !is_due(search))
        return;
    char *path = format_string("%s%s%s", first, second, third);
    char *place = place_name(search->files->set, root, path);
    offer(search, place, file_open_regular(root, path));
    free(place);
    free(path);
}

/* It may be a pipe, as from <(ssh board cat /proc/kallsyms). One without a writer reads as empty. */
static int open_given(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, 0);
    else
        shortage_check(path);
    return descriptor;
}

static void try_given(struct kallsyms_search *search, const char *path)
{
    const enum verdict verdict = is_due(search) ? offer(search, path, open_given(path)) : VERDICT_TAKEN;
    if (verdict != VERDICT_TAKEN)
        warnings_add(search->files->set->warnings, "not using %s: %s%s", path, verdict_text(verdict),
                     verdict == VERDICT_NO_ADDRESSES ? "; copy /proc/kallsyms as root" : "");
}

static void try_archive(struct kallsyms_search *search)
{
    struct binary_files *files = search->files;
    const struct manifest *manifest = files->set->manifest;
    size_t count = 0;
    const struct stored_attempt *stored =
        manifest ? manifest_find(manifest, &files->visible, &files->kallsyms, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!is_due(search))
            continue;
        if (stored[i].member)
            offer(search, stored[i].place,
                  file_open_regular(files->set->options.archive_dir, stored[i].member));
        else
            trail_add(&files->kallsyms, copy_string(stored[i].place), stored[i].verdict);
    }
}

/* A tar file that was given as a sysroot or a cache is among the debug folders too. */
static bool is_unpacked_place(const struct search_options *options, const char *debug_dir)
{
    for (size_t i = 0; i < options->sysroot_count; i++)
        if (debug_dir == options->sysroots[i])
            return true;
    return debug_dir == options->buildid_dir;
}

static void try_caches(struct kallsyms_search *search)
{
    const struct binary_set *set = search->files->set;
    const struct search_options *options = &set->options;
    const struct build_id *id = &search->files->visible.recorded.build_id;
    if (!id->size)
        return;
    char *entry = format_string("/[kernel.kallsyms]/%s/kallsyms", build_id_format(id).hex);
    for (size_t i = 0; i < options->sysroot_count; i++) {
        try_file(search, options->sysroots[i], "/.debug", entry, "");
        try_file(search, options->sysroots[i], entry, "", "");
    }
    try_file(search, NULL, options->buildid_dir, entry, "");
    for (size_t i = 0; i < options->debug_dir_count; i++)
        if (!is_unpacked_place(options, options->debug_dirs[i]))
            try_file(search, NULL, options->debug_dirs[i], entry, "");
    if (search_may_use_host(set))
        try_file(search, NULL, set->host_cache, entry, "");
    free(entry);
}

static void try_system(struct kallsyms_search *search, const char *root)
{
    const char *release = search->files->set->target.kernel_release;
    release = release && !strchr(release, '/') ? release : NULL;
    search->needs_same_layout = root != NULL;
    try_file(search, root, "/proc/kallsyms", "", "");
    try_file(search, root, "/boot/System.map-", release, "");
    try_file(search, root, "/usr/lib/debug/boot/System.map-", release, "");
    try_file(search, root, "/lib/modules/", release, "/System.map");
}

static void try_host(struct kallsyms_search *search)
{
    struct binary_files *files = search->files;
    if (search->has_found || !search_may_use_host(files->set))
        return;
    const struct build_id running = running_kernel_id(), *recorded = &files->visible.recorded.build_id;
    if (running.size && recorded->size ? build_id_matches(&running, recorded) : was_recorded_here(files))
        try_system(search, NULL);
    else if (is_due(search))
        trail_add(&files->kallsyms, copy_string("/proc/kallsyms"), VERDICT_OTHER_KERNEL);
}

static bool find_next(struct binary_files *files)
{
    const struct binary_set *set = files->set;
    struct kallsyms_search search = {.files = files};
    if (set->options.kallsyms)
        try_given(&search, set->options.kallsyms);
    try_archive(&search);
    const char *recording = set->target.recording_path;
    char *folder = recording && search_may_use_host(set) ? recording_folder(recording) : NULL;
    char *kcore = folder ? path_resolve_in_root(folder, "kcore_dir") : NULL;
    try_file(&search, NULL, kcore, "/kallsyms", "");
    free(kcore);
    free(folder);
    try_caches(&search);
    for (size_t i = 0; i < set->options.sysroot_count; i++)
        try_system(&search, set->options.sysroots[i]);
    try_host(&search);
    return search.has_found;
}

static struct kallsyms_file describe(const struct binary_files *files, const struct attempt *taken)
{
    const struct kernel_layout layout = layout_of(files, taken->content);
    if (!layout.is_placed)
        warnings_add(files->set->warnings,
                     "kernel names from %s are right only if it is from the boot that was recorded",
                     taken->place);
    if (layout.is_other_build)
        warnings_add(files->set->warnings,
                     "kernel names may be wrong: %s seems to be from another build of the kernel",
                     taken->place);
    return (struct kallsyms_file){taken->place, taken->content, layout.slide};
}

bool kallsyms_file_at(struct binary *kernel, size_t index, struct kallsyms_file *file)
{
    struct binary_files *files = files_of(kernel);
    pthread_mutex_lock(&files->lock);
    while (files->kallsyms_texts.count <= index && find_next(files))
        ;
    const bool exists = index < files->kallsyms_texts.count;
    array_for_each (attempt, &files->kallsyms.attempts)
        if (attempt->verdict == VERDICT_TAKEN && index-- == 0)
            *file = describe(files, attempt);
    pthread_mutex_unlock(&files->lock);
    return exists;
}
