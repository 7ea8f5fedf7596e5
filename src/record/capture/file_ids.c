#include "record/capture/file_ids.h"

#include "base/file.h"
#include "elf/headers.h"
#include "record/capture/file_routes.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_CACHED_FILES = 8192,
    READ_LIMIT = 4096, /* for program headers, and for each segment of notes */
};

void file_ids_deinit(struct file_ids *cache)
{
    interner_deinit(&cache->files);
    array_deinit(&cache->ids);
    *cache = (struct file_ids){0};
}

static struct span read_at(int descriptor, uint64_t offset, uint64_t size, uint8_t bytes[READ_LIMIT])
{
    const ssize_t got = pread(descriptor, bytes, (size_t)MIN(size, READ_LIMIT), (off_t)offset);
    return (struct span){bytes, (size_t)MAX(got, 0)};
}

/* The file is not mapped: one that is cut short meanwhile would end the recording with SIGBUS. */
struct build_id file_read_build_id(int descriptor)
{
    uint8_t bytes[READ_LIMIT], notes[READ_LIMIT];
    struct build_id id = {0};
    struct elf_header header;
    if (!elf_header_decode(read_at(descriptor, 0, sizeof(Elf64_Ehdr), bytes), &header))
        return id;
    const struct span table = read_at(descriptor, header.segments_offset,
                                      elf_segment_table_size(&header, header.segment_count), bytes);
    struct elf_segment segment;
    for (uint32_t i = 0; !id.size && elf_segment_decode(&header, table, i, &segment); i++)
        if (segment.type == PT_NOTE)
            id = build_id_from_notes(read_at(descriptor, segment.offset, segment.file_size, notes),
                                     segment.alignment, header.swap);
    return id;
}

/* False if the file cannot be opened. That is not remembered: a path through /proc goes with its process. */
static bool find_id(struct file_ids *cache, const char *path, const struct stat *status, struct build_id *id)
{
    const uint64_t key[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                            (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    uint32_t index;
    if (!interner_find(&cache->files, key, sizeof key, &index)) {
        const int descriptor = file_open_regular(NULL, path);
        if (descriptor < 0)
            return false;
        if (cache->ids.count == MAX_CACHED_FILES)
            file_ids_deinit(cache);
        index = intern(&cache->files, key, sizeof key);
        array_push(&cache->ids, file_read_build_id(descriptor));
        close(descriptor);
    }
    *id = cache->ids.items[index];
    return true;
}

struct build_id file_ids_find(struct file_ids *cache, uint32_t tid, const struct task_mapping *mapping)
{
    struct build_id id = {0};
    bool is_found = false;
    for (enum file_route route = 0; route < ROUTE_COUNT && !is_found; route++) {
        char *path = file_route_path(route, tid, mapping);
        struct stat status;
        is_found = stat(path, &status) == 0 && file_route_is_right(route, &status, mapping) &&
                   find_id(cache, path, &status, &id);
        free(path);
    }
    return id;
}
