#include "record/cache/buildid_cache.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/sink.h"
#include "elf/headers.h"
#include "locate/cache_folder.h"
#include "record/capture/file_ids.h"
#include "record/system/machine.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LINKS ".build-id"
#define COPY "elf"
#define MARK "unspool"
#define NANOSECONDS INT64_C(1000000000)
/* For so long, a recording's binaries do not give way to others of the same recording. */
#define PROTECTED_TIME (3600 * NANOSECONDS)

enum {
    SPARED_SPACE = 256 << 20, /* the recording may be on the same disk, and comes first */
    DIGEST_STEP = 16 << 10,
};

struct own_entry {
    char *link;
    uint64_t size;
    int64_t used_at;
};

typedef ARRAY(struct own_entry) own_entries;

static int64_t now(void)
{
    return (int64_t)clock_nanoseconds(CLOCK_REALTIME);
}

static int64_t modified_at(const struct stat *status)
{
    return (int64_t)status->st_mtim.tv_sec * NANOSECONDS + status->st_mtim.tv_nsec;
}

struct build_id buildid_cache_id_of(int descriptor)
{
    const struct build_id id = file_read_build_id(descriptor);
    if (id.size)
        return id;
    uint8_t bytes[DIGEST_STEP];
    uint64_t hash = 0, size = 0;
    for (ssize_t got; (got = pread(descriptor, bytes, sizeof bytes, (off_t)size)) != 0; size += (size_t)got) {
        if (got < 0 || (!size && (got < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)))
            return id;
        hash = hash_combine(hash, hash_bytes(bytes, (size_t)got));
    }
    const uint64_t digest[] = {htole64(hash), htole64(size)};
    return build_id_from_bytes((struct span){(const uint8_t *)digest, sizeof digest});
}

bool buildid_cache_init(struct buildid_cache *cache, uint64_t limit, struct error *error)
{
    *cache = (struct buildid_cache){.folder = build_id_cache_folder(), .limit = limit, .opened_at = now()};
    if (!cache->folder)
        return fail(error, "neither HOME nor PERF_BUILDID_DIR is set");
    /* As under `sudo -E`: root's folders would lock the owner out of their own cache. */
    char *parent = path_folder(cache->folder);
    struct stat status;
    const bool is_foreign = (stat(cache->folder, &status) == 0 || stat(parent, &status) == 0) &&
                            status.st_uid != geteuid() && !(status.st_mode & S_IWOTH);
    free(parent);
    return !is_foreign || fail(error, "%s is another user's; set PERF_BUILDID_DIR", cache->folder);
}

void buildid_cache_deinit(struct buildid_cache *cache)
{
    free(cache->folder);
}

static char *link_of(const struct buildid_cache *cache, const struct build_id *id)
{
    const struct build_id_text text = build_id_format(id);
    return format_string("%s/" LINKS "/%.2s/%s", cache->folder, text.hex, text.hex + 2);
}

static int open_entry(const char *link)
{
    return open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* The file system's own clock is too coarse to tell the order of use. */
static void mark_used(int entry)
{
    const int64_t time = now();
    const struct timespec used = {(time_t)(time / NANOSECONDS), (long)(time % NANOSECONDS)};
    utimensat(entry, MARK, (const struct timespec[]){used, used}, 0);
}

/* Has the id, and reaches to the end of its section table, which linkers put last. */
static bool is_whole_build(int descriptor, const struct build_id *id, struct stat *status)
{
    const struct build_id found = buildid_cache_id_of(descriptor);
    uint8_t start[sizeof(Elf64_Ehdr)];
    struct elf_header header;
    return build_id_matches(id, &found) && fstat(descriptor, status) == 0 &&
           pread(descriptor, start, sizeof start, 0) == (ssize_t)sizeof start &&
           elf_header_decode((struct span){start, sizeof start}, &header) &&
           header.sections_offset + elf_section_table_size(&header, header.section_count) <=
               (uint64_t)status->st_size;
}

static bool use_entry(const char *link, const struct build_id *id, struct stat *status)
{
    const int entry = open_entry(link);
    if (entry < 0)
        return false;
    const int copy = openat(entry, COPY, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const bool is_sound = copy >= 0 && is_whole_build(copy, id, status);
    if (copy >= 0)
        close(copy);
    mark_used(entry);
    close(entry);
    return is_sound;
}

bool buildid_cache_use(const struct buildid_cache *cache, const struct build_id *id)
{
    char *link = link_of(cache, id);
    struct stat status;
    const bool has_it = use_entry(link, id, &status);
    free(link);
    return has_it;
}

/* perf adds a file "probes" to each entry that it needs, which from then on is perf's. */
static bool describe_if_own(const char *link, struct own_entry *own)
{
    const int entry = open_entry(link);
    if (entry < 0)
        return false;
    struct stat mark, copy;
    name_list names = {0};
    if (fstatat(entry, MARK, &mark, 0) == 0 && fstatat(entry, COPY, &copy, 0) == 0)
        machine_list_folder(&names, "%s", link);
    const bool is_own = names.count == 2;
    if (is_own)
        *own = (struct own_entry){copy_string(link), (uint64_t)copy.st_size, modified_at(&mark)};
    name_list_deinit(&names);
    close(entry);
    return is_own;
}

static int compare_use(const void *a, const void *b)
{
    const struct own_entry *first = a, *second = b;
    return COMPARE(first->used_at, second->used_at);
}

/* The least recently used comes first. */
static own_entries list_own_entries(const struct buildid_cache *cache)
{
    own_entries entries = {0};
    name_list starts = {0};
    machine_list_folder(&starts, "%s/" LINKS, cache->folder);
    array_for_each (start, &starts) {
        name_list rests = {0};
        machine_list_folder(&rests, "%s/" LINKS "/%s", cache->folder, *start);
        array_for_each (rest, &rests) {
            char *link = format_string("%s/" LINKS "/%s/%s", cache->folder, *start, *rest);
            struct own_entry own;
            if (describe_if_own(link, &own))
                array_push(&entries, own);
            free(link);
        }
        name_list_deinit(&rests);
    }
    name_list_deinit(&starts);
    array_sort(&entries, compare_use);
    return entries;
}

/* Removes `folder` and those above it, as far as they are empty and inside the cache. Cuts `folder`. */
static void remove_empty_folders(const struct buildid_cache *cache, char *folder)
{
    char *root = realpath(cache->folder, NULL);
    const size_t length = root ? strlen(root) : 0;
    while (root && strncmp(folder, root, length) == 0 && folder[length] == '/' && rmdir(folder) == 0)
        *strrchr(folder, '/') = 0;
    free(root);
}

static void remove_entry(const struct buildid_cache *cache, const char *link)
{
    char *folder = realpath(link, NULL);
    const int entry = folder ? open_entry(folder) : -1;
    if (entry >= 0) {
        unlinkat(entry, COPY, 0);
        unlinkat(entry, MARK, 0);
        unlink(link);
        close(entry);
        remove_empty_folders(cache, folder);
    }
    free(folder);
}

static void remove_dead_aliases(const struct buildid_cache *cache)
{
    name_list names = {0};
    machine_list_folder(&names, "%s/" BUILD_ID_CACHE_ALIASES, cache->folder);
    array_for_each (name, &names) {
        char *alias = format_string("%s/" BUILD_ID_CACHE_ALIASES "/%s", cache->folder, *name);
        if (access(alias, F_OK) != 0 && errno == ENOENT)
            unlink(alias);
        free(alias);
    }
    name_list_deinit(&names);
}

/* Removes nothing unless that makes enough room. */
static bool make_room(struct buildid_cache *cache, uint64_t size)
{
    if (size > cache->limit || (cache->is_counted && cache->size <= cache->limit - size))
        return size <= cache->limit;
    own_entries entries = list_own_entries(cache);
    const int64_t time = now(), protected_from = MAX(cache->opened_at, time - PROTECTED_TIME);
    uint64_t protected_size = 0;
    cache->size = 0;
    cache->is_counted = true;
    array_for_each (entry, &entries) {
        cache->size += entry->size;
        protected_size += entry->used_at >= protected_from && entry->used_at <= time ? entry->size : 0;
    }
    const bool fits = protected_size <= cache->limit - size;
    array_for_each (entry, &entries) {
        if (fits && cache->size > cache->limit - size &&
            (entry->used_at < protected_from || entry->used_at > time)) {
            remove_entry(cache, entry->link);
            cache->size -= entry->size;
        }
        free(entry->link);
    }
    array_deinit(&entries);
    remove_dead_aliases(cache);
    return fits;
}

static bool make_folders_above(const char *path, struct error *error)
{
    char *folder = copy_string(path);
    bool is_made = true;
    for (char *slash = folder; is_made && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        is_made = access(folder, F_OK) == 0 || mkdir(folder, 0755) == 0 || errno == EEXIST ||
                  fail_errno(error, "cannot make %s", folder);
        *slash = '/';
    }
    free(folder);
    return is_made;
}

static bool check_space(const struct buildid_cache *cache, uint64_t size, struct error *error)
{
    struct statvfs disk;
    if (statvfs(cache->folder, &disk) != 0 || !disk.f_blocks)
        return true;
    const uint64_t spared = MIN(SPARED_SPACE, (uint64_t)disk.f_blocks * disk.f_frsize / 4);
    return (uint64_t)disk.f_bavail * disk.f_frsize >= size + spared ||
           fail(error, "the disk of %s is nearly full", cache->folder);
}

static bool write_copy(const char *entry, int source, const struct stat *before, struct error *error)
{
    char *path = format_string("%s/" COPY, entry);
    struct sink sink;
    const bool is_open = make_folders_above(path, error) && sink_open_with(&sink, path, SINK_PRIVATE, error);
    ssize_t sent = 1;
    for (off_t offset = 0; is_open && sent > 0 && offset < before->st_size;)
        sent = sendfile(sink.descriptor, source, &offset, (size_t)MIN(before->st_size - offset, 1 << 30));
    struct stat after;
    const bool is_whole = is_open && (sent >= 0 || fail_errno(error, "cannot write %s", path)) &&
                          ((fstat(source, &after) == 0 && after.st_size == before->st_size &&
                            modified_at(&after) == modified_at(before)) ||
                           fail(error, "it changed while it was copied")) &&
                          sink_commit(&sink, error);
    if (is_open)
        sink_abandon(&sink);
    free(path);
    return is_whole;
}

/* An entry that perf made may have lost only its link: it stays perf's. */
static bool add_entry(const struct buildid_cache *cache, const char *name, const char *link, int source,
                      const struct stat *status, struct error *error)
{
    char *folder = format_string("%s%s", cache->folder, name), *target = format_string("../..%s", name);
    name_list earlier = {0};
    machine_list_folder(&earlier, "%s", folder);
    bool is_added = write_copy(folder, source, status, error);
    const int entry = is_added && !earlier.count ? open_entry(folder) : -1;
    if (entry >= 0) {
        close(openat(entry, MARK, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
        mark_used(entry);
        close(entry);
    }
    if (is_added) {
        if (access(link, F_OK) != 0)
            unlink(link); /* it leads nowhere */
        is_added = symlink(target, link) == 0 || errno == EEXIST || fail_errno(error, "cannot make %s", link);
    } else {
        remove_empty_folders(cache, folder);
    }
    name_list_deinit(&earlier);
    free(target);
    free(folder);
    return is_added;
}

/* "PATH/ID", or null for a path that could lead out of its place. */
static char *entry_name(const char *path, const struct build_id *id)
{
    const char *mark = strstr(path, " (deleted)");
    const size_t length = strlen(path) - (mark && strcmp(mark, " (deleted)") == 0 ? strlen(mark) : 0);
    char *name = format_string("%.*s/%s", (int)length, path, build_id_format(id).hex);
    if (path[0] == '/' && !strstr(name, "/../") && !strstr(name, "/" LINKS "/"))
        return name;
    free(name);
    return NULL;
}

static bool add_at(struct buildid_cache *cache, const struct build_id *id, const char *name, const char *link,
                   int source, struct error *error)
{
    struct stat status, kept;
    if (!is_whole_build(source, id, &status))
        return fail(error, "it is cut short, or another build by now");
    /* A larger file of the same build is less stripped. perf's hard link would change with the file. */
    if (use_entry(link, id, &kept) && kept.st_size >= status.st_size &&
        (kept.st_dev != status.st_dev || kept.st_ino != status.st_ino))
        return true;
    const uint64_t size = (uint64_t)status.st_size;
    if (!make_folders_above(link, error))
        return false;
    struct stat entry;
    struct own_entry own = {0};
    const bool exists = stat(link, &entry) == 0 && S_ISDIR(entry.st_mode);
    const bool counts = !exists || describe_if_own(link, &own);
    free(own.link);
    if (counts && !make_room(cache, size))
        return fail(error, "the cache would outgrow its limit; raise that with --buildid-cache=SIZE");
    const bool is_added =
        check_space(cache, size, error) && (exists ? write_copy(link, source, &status, error)
                                                   : add_entry(cache, name, link, source, &status, error));
    cache->size += is_added && counts ? size : 0;
    return is_added;
}

bool buildid_cache_add(struct buildid_cache *cache, const struct build_id *id, const char *path,
                       int descriptor, struct error *error)
{
    char *name = entry_name(path, id), *link = link_of(cache, id);
    const bool is_added =
        name ? add_at(cache, id, name, link, descriptor, error) : fail(error, "its path is not a plain one");
    free(link);
    free(name);
    return is_added;
}

bool buildid_cache_add_alias(const struct build_id *id, const char *alias, struct error *error)
{
    const struct build_id_text text = build_id_format(id);
    char *target = format_string("../" LINKS "/%.2s/%s/" COPY, text.hex, text.hex + 2);
    const bool is_added =
        make_folders_above(alias, error) &&
        (symlink(target, alias) == 0 || errno == EEXIST || fail_errno(error, "cannot make %s", alias));
    free(target);
    return is_added;
}
