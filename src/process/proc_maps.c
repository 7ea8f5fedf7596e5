#include "process/proc_maps.h"

#include "base/lines.h"

#include <sys/mman.h>

static bool take_hex_pair(struct span *line, char separator, uint64_t *first, uint64_t *second)
{
    const struct span word = line_take_word(line);
    const uint8_t *middle = word.size ? memchr(word.data, separator, word.size) : NULL;
    return middle && word_to_hex(span_slice(word, 0, (size_t)(middle - word.data)), first) &&
           word_to_hex(span_from(word, (size_t)(middle - word.data) + 1), second);
}

static bool parse_mapping(struct span line, struct task_mapping *mapping)
{
    *mapping = (struct task_mapping){0};
    uint64_t end, major, minor;
    if (!take_hex_pair(&line, '-', &mapping->start, &end))
        return false;
    const struct span rights = line_take_word(&line);
    if (rights.size != 4 || !word_to_hex(line_take_word(&line), &mapping->offset) ||
        !take_hex_pair(&line, ':', &major, &minor))
        return false;
    struct span inode = line_take_word(&line);
    mapping->size = end - mapping->start;
    mapping->protection = (rights.data[0] == 'r' ? PROT_READ : 0U) |
                          (rights.data[1] == 'w' ? PROT_WRITE : 0U) |
                          (rights.data[2] == 'x' ? PROT_EXEC : 0U);
    mapping->flags = rights.data[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mapping->device_major = (uint32_t)major;
    mapping->device_minor = (uint32_t)minor;
    mapping->path = line.size ? line : span_of_string("//anon");
    return take_decimal(&inode, &mapping->inode);
}

bool task_mapping_take(struct span *maps, struct task_mapping *mapping)
{
    for (struct span line; lines_next(maps, &line);)
        if (parse_mapping(line, mapping))
            return true;
    return false;
}
