#include "annotate/source_file.h"

#include "annotate/source_match.h"
#include "base/file.h"
#include "base/lines.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SOURCE_SIZE = 64 << 20,
};

struct finder {
    const struct source_evidence *evidence;
    struct source_file *best;
};

/* LF, CRLF and CR end a line, as for a compiler. */
static void split_lines(struct source_file *file)
{
    buffer_string(&file->text);
    uint8_t *text = file->text.data;
    for (size_t at = 0; at < file->text.size;) {
        array_push(&file->line_starts, at);
        at += strcspn((const char *)text + at, "\r\n");
        const size_t end_size = text[at] == '\r' && text[at + 1] == '\n' ? 2 : 1;
        text[at] = 0;
        at += end_size;
    }
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* False if it is no text. A null `written` is a time that tells nothing, as that of a copy. */
static bool judge(struct source_file *file, const struct source_evidence *evidence,
                  const struct timespec *written)
{
    const bool has_md5 = evidence->md5.size && source_has_md5(buffer_span(&file->text), evidence->md5);
    lines_normalize(&file->text);
    if (!file->text.size || memchr(file->text.data, 0, file->text.size))
        return false;
    split_lines(file);
    char *cause = has_md5              ? NULL
                  : evidence->md5.size ? copy_string("its checksum differs")
                                       : source_contradiction(file, evidence);
    if (cause) {
        file->state = SOURCE_DIFFERS;
        file->doubt = format_string("does not match the binary: %s", cause);
    } else if (!has_md5 && written && evidence->built_by.tv_sec && is_later(*written, evidence->built_by)) {
        file->state = SOURCE_NEWER;
        file->doubt = copy_string("was changed after the binary was built, and may not match it");
    } else {
        file->state = has_md5 ? SOURCE_VERIFIED : SOURCE_UNVERIFIED;
    }
    free(cause);
    return true;
}

static bool is_settled(const struct finder *finder)
{
    return finder->best->state >= SOURCE_UNVERIFIED;
}

/* The time of a copy tells nothing. An option may well lead to the original. */
static bool is_original(const struct stat *status, const struct source_evidence *evidence)
{
    char *tidy = path_tidy(evidence->path);
    struct stat original;
    const bool exists = stat(evidence->path, &original) == 0 || stat(tidy, &original) == 0;
    free(tidy);
    return exists && original.st_dev == status->st_dev && original.st_ino == status->st_ino;
}

static void try_file(struct finder *finder, const char *root, const char *path)
{
    const int descriptor = is_settled(finder) ? -1 : file_open_regular(root, path);
    if (descriptor < 0)
        return;
    struct source_file file = {0};
    struct stat status;
    /* The kernel's files have a size of zero, and reading some of them waits or has effects. */
    const bool is_read = fstat(descriptor, &status) == 0 && status.st_size > 0 &&
                         status.st_size <= MAX_SOURCE_SIZE &&
                         file_read_all(descriptor, MAX_SOURCE_SIZE, &file.text);
    close(descriptor);
    file.is_copy = is_read && !is_original(&status, finder->evidence);
    if (is_read && judge(&file, finder->evidence, file.is_copy ? NULL : &status.st_mtim) &&
        file.state > finder->best->state) {
        file.found_at = format_string("%s%s%s", root ? root : "", root && path[0] != '/' ? "/" : "", path);
        source_file_deinit(finder->best);
        *finder->best = file;
    } else {
        source_file_deinit(&file);
    }
}

static void try_in_folder(struct finder *finder, const char *folder, const char *rest)
{
    char *path = format_string("%s/%s", folder, rest + strspn(rest, "/"));
    try_file(finder, NULL, path);
    free(path);
}

static void try_mapping(struct finder *finder, const struct path_mapping *mapping, const char *path)
{
    char *from = path_tidy(mapping->from);
    const size_t length = strlen(from);
    const bool applies = length ? strncmp(path, from, length) == 0 && path[length] == '/'
                                : (path[0] == '/') == (mapping->from[0] == '/');
    if (applies)
        try_in_folder(finder, mapping->to, path + length);
    free(from);
}

void source_file_find(struct source_file *file, const struct source_search *search,
                      const struct source_evidence *evidence)
{
    *file = (struct source_file){0};
    struct finder finder = {evidence, file};
    char *path = path_tidy(evidence->path);
    for (size_t i = 0; i < search->mapping_count; i++)
        try_mapping(&finder, &search->mappings[i], path);
    for (const char *end = path; *end; end = strchrnul(end + 1, '/'))
        for (size_t i = 0; i < search->folder_count; i++)
            try_in_folder(&finder, search->folders[i], end);
    for (size_t i = 0; i < search->sysroot_count; i++)
        try_file(&finder, search->sysroots[i], path);
    try_file(&finder, NULL, evidence->path);
    if (strcmp(path, evidence->path) != 0 && path[0] == '/')
        try_file(&finder, NULL, path);
    char *fetched =
        is_settled(&finder) || !evidence->binary ? NULL : binary_fetch_source(evidence->binary, path);
    if (fetched)
        try_file(&finder, NULL, fetched);
    free(fetched);
    free(path);
}

void source_file_deinit(struct source_file *file)
{
    free(file->found_at);
    free(file->doubt);
    buffer_deinit(&file->text);
    array_deinit(&file->line_starts);
}
