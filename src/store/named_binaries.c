#include "store/named_binaries.h"

#include "base/file.h"

void named_binaries_close(struct named_binaries *binaries)
{
    array_for_each (binary, &binaries->open) {
        if (*binary)
            (*binary)->open = NULL;
    }
    array_deinit(&binaries->open);
    table_deinit(&binaries->repeats);
}

void named_binaries_deinit(struct named_binaries *binaries)
{
    named_binaries_close(binaries);
    interner_deinit(&binaries->keys);
    array_for_each (binary, &binaries->all)
        free(*binary);
    array_deinit(&binaries->all);
}

const char *short_name_of_binary(const struct binary *binary)
{
    switch (binary->recorded.kind) {
    case BINARY_KERNEL:
        return "[kernel]";
    case BINARY_ANONYMOUS:
        return "[anon]";
    default:
        return path_name(binary->recorded.path);
    }
}

/* Binaries of one recording stay apart even if they look the same, as do the memories of two processes. */
static uint32_t number_binary(struct named_binaries *binaries, const struct named_binary *binary)
{
    struct {
        const char *path;
        uint64_t kind, repeat;
        struct build_id_text build_id;
    } key;
    memset(&key, 0, sizeof key);
    key.path = binary->path;
    key.kind = binary->kind;
    stpcpy(key.build_id.hex, build_id_format(&binary->build_id).hex);
    const uint32_t first = intern(&binaries->keys, &key, sizeof key);
    for (;;) {
        key.repeat = table_get(&binaries->repeats, first);
        table_put(&binaries->repeats, first, key.repeat + 1);
        const uint32_t number = key.repeat ? intern(&binaries->keys, &key, sizeof key) : first;
        if (number == binaries->all.count || !binaries->all.items[number]->open)
            return number;
    }
}

const struct named_binary *named_binaries_add(struct named_binaries *binaries, struct interner *strings,
                                              struct binary *binary)
{
    array_extend(&binaries->open, (size_t)binary->module.index + 1);
    struct named_binary **known = &binaries->open.items[binary->module.index];
    if (*known)
        return *known;
    const struct binary_identity *recorded = &binary->recorded;
    const struct elf_image *code = recorded->kind == BINARY_FILE ? binary_code(binary) : NULL;
    struct named_binary named = {
        .kind = recorded->kind,
        .path = intern_string(strings, recorded->path),
        .short_name = intern_string(strings, short_name_of_binary(binary)),
        .build_id = code && code->build_id.size ? code->build_id : recorded->build_id,
        .open = binary,
    };
    if (!code || !binary_offset_to_address(binary, code->container_offset, &named.base))
        named.base = 0;
    named.number = number_binary(binaries, &named);
    if (named.number == binaries->all.count)
        array_push(&binaries->all, allocate(1, sizeof named));
    *known = binaries->all.items[named.number];
    **known = named;
    return *known;
}
