/* The file is indexed in parts that never change, since frames refer to them. A new part takes in those
 * before it that are not much larger, so few are current and each line is read only a few times. */
#include "jit/growing_map.h"

#include "base/file.h"
#include "base/sorted.h"
#include "jit/perf_map.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECK_INTERVAL = 1000000,    /* nanoseconds of the recording */
    SEARCH_INTERVAL = 100000000, /* the same, while there is no file */
    TAIL_SIZE = 64,
};

struct map_part {
    uint64_t start; /* in the file */
    struct buffer text;
    struct code_log log;
};

struct placed_part {
    uint64_t position; /* of its first version */
    struct map_part *part;
};

struct growing_map {
    struct jit_file_query query;
    const struct jit_options *options;
    pthread_mutex_t lock;
    char *host_path;
    uint64_t next_check;
    uint64_t known_size;
    uint64_t end;       /* of the last whole line that is in a part */
    struct buffer tail; /* the bytes before it: if they change, the file was written anew, as by jcmd */
    uint64_t end_position;
    ARRAY(struct placed_part) all;
    ARRAY(struct map_part *) current; /* in the file's order */
};

struct growing_map *growing_map_create(const struct jit_file_query *query, const struct jit_options *options,
                                       uint64_t known_size, uint64_t first_position)
{
    struct growing_map *map = allocate(1, sizeof *map);
    *map = (struct growing_map){
        .query = *query, .options = options, .known_size = known_size, .end_position = first_position};
    return map;
}

void growing_map_destroy(struct growing_map *map)
{
    if (!map)
        return;
    array_for_each (placed, &map->all) {
        code_log_deinit(&placed->part->log);
        buffer_deinit(&placed->part->text);
        free(placed->part);
    }
    array_deinit(&map->all);
    array_deinit(&map->current);
    buffer_deinit(&map->tail);
    free(map->host_path);
    free(map);
}

static bool was_only_extended(const struct growing_map *map, int descriptor)
{
    uint8_t tail[TAIL_SIZE];
    const size_t size = map->tail.size;
    return pread(descriptor, tail, size, (off_t)(map->end - size)) == (ssize_t)size &&
           span_equals((struct span){tail, size}, buffer_span(&map->tail));
}

static void add_part(struct growing_map *map, int descriptor)
{
    const bool is_anew = !map->end || !was_only_extended(map, descriptor);
    uint64_t start = is_anew ? 0 : map->end;
    size_t kept = is_anew ? 0 : map->current.count;
    while (kept && start - map->current.items[kept - 1]->start <= 2 * (map->known_size - start))
        start = map->current.items[--kept]->start;

    struct buffer text = {0};
    const bool was_read =
        lseek(descriptor, (off_t)start, SEEK_SET) >= 0 && file_read_all(descriptor, MAX_PERF_MAP_SIZE, &text);
    const uint8_t *line_end = was_read && text.size ? memrchr(text.data, '\n', text.size) : NULL;
    if (!line_end) {
        buffer_deinit(&text);
        return;
    }
    text.size = (size_t)(line_end + 1 - text.data);
    map->end = start + text.size;
    map->tail.size = 0;
    buffer_append(&map->tail, line_end + 1 - MIN(text.size, TAIL_SIZE), MIN(text.size, TAIL_SIZE));

    struct map_part *part = allocate(1, sizeof *part);
    *part = (struct map_part){start, text, {.end_position = map->end_position}};
    perf_map_read(&part->text, &part->log);
    code_log_index(&part->log);
    array_push(&map->all, (struct placed_part){map->end_position, part});
    map->end_position = part->log.end_position;
    map->current.count = kept;
    array_push(&map->current, part);
}

static void catch_up(struct growing_map *map, uint64_t time)
{
    if (time && time < map->next_check)
        return;
    struct stat status = {0};
    if (!map->host_path || stat(map->host_path, &status) != 0) { /* the root of a process goes with it */
        free(map->host_path);
        map->host_path = jit_file_find(&map->query, map->options);
        if (map->host_path && stat(map->host_path, &status) != 0)
            return;
    }
    map->next_check = time + (map->host_path ? CHECK_INTERVAL : SEARCH_INTERVAL);
    if (!map->host_path || (uint64_t)status.st_size == map->known_size)
        return;
    map->known_size = (uint64_t)status.st_size;
    const int descriptor = file_open_regular(NULL, map->host_path);
    if (descriptor >= 0) {
        add_part(map, descriptor);
        close(descriptor);
    }
}

const struct code_version *growing_map_find(struct growing_map *map, uint64_t address, uint64_t time,
                                            const struct code_log **log)
{
    const struct code_version *version = NULL;
    pthread_mutex_lock(&map->lock);
    catch_up(map, time);
    for (size_t i = map->current.count; !version && i-- > 0;) {
        *log = &map->current.items[i]->log;
        version = code_log_find(*log, &(struct code_query){.address = address});
    }
    pthread_mutex_unlock(&map->lock);
    return version;
}

const struct code_version *growing_map_at_position(struct growing_map *map, uint64_t position)
{
    pthread_mutex_lock(&map->lock);
    const size_t count = count_up_to_key(map->all.items, map->all.count, sizeof *map->all.items, position);
    const struct map_part *part = count ? map->all.items[count - 1].part : NULL;
    pthread_mutex_unlock(&map->lock);
    return part ? code_log_at_position(&part->log, position) : NULL;
}
