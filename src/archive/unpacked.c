#include "archive/unpacked.h"

#include "archive/extract.h"
#include "archive/format.h"
#include "archive/scratch.h"
#include "base/array.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_VERSION_SIZE = 4096,
};

struct unpacking {
    struct unpacked visible;
    struct scratch scratch;
    ARRAY(const char *) sysroots, debug_dirs;
    ARRAY(struct folder_alias) aliases;
    ARRAY(char *) paths;
};

static const char *keep_path(struct unpacking *self, char *path)
{
    array_push(&self->paths, path);
    return path;
}

/* Null if `folder` has no such entry. */
static const char *entry_of(struct unpacking *self, const char *folder, const char *name)
{
    char *path = path_resolve_in_root(folder, name);
    return path ? keep_path(self, path) : NULL;
}

static bool unpack(struct unpacking *self, struct input *tar, const char *name, const char **folder,
                   struct error *error)
{
    if (!self->scratch.path && !scratch_init(&self->scratch, error))
        return false;
    *folder = keep_path(self, format_string("%s/%zu", self->scratch.path, self->paths.count));
    return (mkdir(*folder, 0700) == 0 || fail_errno(error, "cannot make %s", *folder)) &&
           extract_tar_file(tar, name, *folder, error);
}

/* Takes over `descriptor`, which may be -1. Leaves `folder` alone if it is not of a tar file, and takes
 * nothing from it then: a file is put back where it stood, and a pipe is handed on. */
static bool unpack_if_tar(struct unpacking *self, int descriptor, const char *name, const char **folder,
                          struct error *error)
{
    if (descriptor < 0)
        return true;
    const off_t position = lseek(descriptor, 0, SEEK_CUR);
    struct input *input = input_create(descriptor);
    bool ok = true;
    if (is_tar_file(input)) {
        ok = unpack(self, input, name, folder, error);
    } else if (position >= 0) {
        lseek(descriptor, position, SEEK_SET);
    } else {
        self->visible.stream = input;
        return true;
    }
    input_destroy(input);
    return ok;
}

/* The folder is searched as a debug folder too: the links of its .build-id tree are not unpacked. */
static bool unpack_place(struct unpacking *self, const char **place, bool is_debug_dir, struct error *error)
{
    const char *given = *place;
    if (given && !unpack_if_tar(self, file_open_regular(NULL, given), given, place, error))
        return false;
    if (*place != given)
        array_push(&self->aliases, (struct folder_alias){*place, given});
    if (*place != given || (given && is_debug_dir))
        array_push(&self->debug_dirs, *place);
    return true;
}

static bool check_version(const char *folder, const char *name, struct error *error)
{
    struct buffer text = {0};
    file_read(folder, ARCHIVE_VERSION_MEMBER, MAX_VERSION_SIZE, &text);
    const unsigned long version = strtoul(buffer_string(&text), NULL, 10);
    buffer_deinit(&text);
    if (version > ARCHIVE_VERSION)
        return fail(error, "%s is an archive of format version %lu; this unspool reads up to version %d",
                    name, version, ARCHIVE_VERSION);
    return version || fail(error, "%s is damaged: it gives no format version", name);
}

static bool use_archive(struct unpacking *self, const char *folder, const char *name, struct error *error)
{
    struct unpacked *visible = &self->visible;
    visible->search.archive_dir = folder;
    if (!visible->search.jit_dir)
        visible->search.jit_dir = entry_of(self, folder, ARCHIVE_JIT_FOLDER);
    visible->input = entry_of(self, folder, ARCHIVE_RECORDING_MEMBER);
    return check_version(folder, name, error) &&
           (visible->input || fail(error, "%s is damaged: it holds no recording", name));
}

/* `perf archive --all` packs the recording together with the usual tar file of binaries. */
static bool use_perf_bundle(struct unpacking *self, const char *folder, const char *name, struct error *error)
{
    const char *binaries = entry_of(self, folder, "perf.symbols.tar.bz2");
    self->visible.input = entry_of(self, folder, "perf.data");
    if (!self->visible.input)
        return fail(error,
                    "%s is a tar file with no perf.data at its top: unpack it, or if 'perf archive' made it, "
                    "give it to --debug-dir",
                    name);
    return unpack_place(self, &binaries, false, error);
}

/* A named pipe and a terminal are left to the reader of recordings. */
static int open_input(const char *input)
{
    const int inherited = file_inherited(input, STDIN_FILENO);
    if (inherited < 0)
        return file_open_regular(NULL, input);
    return isatty(inherited) ? -1 : fcntl(inherited, F_DUPFD_CLOEXEC, 3);
}

static bool unpack_input(struct unpacking *self, const char *input, struct error *error)
{
    const bool is_standard_input = strcmp(input, "-") == 0;
    const char *name = is_standard_input ? "standard input" : input, *folder = input;
    if (!unpack_if_tar(self, open_input(input), name, &folder, error))
        return false;
    if ((folder != input || !is_standard_input) && *folder && entry_of(self, folder, ARCHIVE_VERSION_MEMBER))
        return use_archive(self, folder, name, error);
    return folder == input || use_perf_bundle(self, folder, name, error);
}

struct unpacked *unpacked_create(const char *input, const struct search_options *search, struct error *error)
{
    struct unpacking *self = allocate(1, sizeof *self);
    self->visible = (struct unpacked){.input = input, .search = *search};
    struct search_options *places = &self->visible.search;
    bool ok = true;
    for (size_t i = 0; ok && i < search->sysroot_count; i++) {
        array_push(&self->sysroots, search->sysroots[i]);
        ok = unpack_place(self, &self->sysroots.items[i], false, error);
    }
    ok = ok && unpack_place(self, &places->buildid_dir, false, error);
    for (size_t i = 0; ok && i < search->debug_dir_count; i++) {
        const char *place = search->debug_dirs[i];
        ok = unpack_place(self, &place, true, error);
    }
    if (!ok || !unpack_input(self, input, error)) {
        unpacked_destroy(&self->visible);
        return NULL;
    }
    places->aliases = self->aliases.items;
    places->alias_count = self->aliases.count;
    places->sysroots = self->sysroots.items;
    places->debug_dirs = self->debug_dirs.items;
    places->debug_dir_count = self->debug_dirs.count;
    return &self->visible;
}

void unpacked_destroy(struct unpacked *unpacked)
{
    struct unpacking *self = (struct unpacking *)unpacked;
    if (!self)
        return;
    input_destroy(unpacked->stream);
    scratch_deinit(&self->scratch);
    array_for_each (path, &self->paths)
        free(*path);
    array_deinit(&self->paths);
    array_deinit(&self->aliases);
    array_deinit(&self->sysroots);
    array_deinit(&self->debug_dirs);
    free(self);
}
