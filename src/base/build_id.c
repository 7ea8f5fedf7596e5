#include "base/build_id.h"

#include "base/cursor.h"
#include "base/memory.h"

#include <elf.h>

struct build_id build_id_from_bytes(struct span bytes)
{
    struct build_id id = {0};
    for (size_t i = 0; bytes.data && i < bytes.size && i < BUILD_ID_MAX_SIZE; i++) {
        id.bytes[i] = bytes.data[i];
        if (bytes.data[i])
            id.size = (uint8_t)MIN(bytes.size, BUILD_ID_MAX_SIZE);
    }
    return id;
}

struct build_id build_id_from_notes(struct span notes, uint64_t alignment, bool swap)
{
    const size_t mask = alignment == 8 ? 7 : 3;
    const struct span owner = {(const uint8_t *)ELF_NOTE_GNU, sizeof ELF_NOTE_GNU};
    for (struct cursor cursor = cursor_over(notes, swap); cursor_left(&cursor);) {
        const uint32_t name_size = cursor_u32(&cursor);
        const uint32_t content_size = cursor_u32(&cursor);
        const uint32_t type = cursor_u32(&cursor);
        const struct span name = cursor_take(&cursor, name_size);
        cursor_skip(&cursor, -cursor.position & mask);
        const struct span content = cursor_take(&cursor, content_size);
        if (type == NT_GNU_BUILD_ID && span_equals(name, owner))
            return build_id_from_bytes(content);
        cursor_skip(&cursor, -cursor.position & mask);
    }
    return (struct build_id){0};
}

struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text text = {0};
    for (size_t i = 0; i < id->size; i++) {
        text.hex[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
        text.hex[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
    }
    return text;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
    const bool both_whole = a->size > BUILD_ID_RECORDED_SIZE && b->size > BUILD_ID_RECORDED_SIZE;
    return a->size && b->size &&
           memcmp(a->bytes, b->bytes, both_whole ? BUILD_ID_MAX_SIZE : BUILD_ID_RECORDED_SIZE) == 0;
}
