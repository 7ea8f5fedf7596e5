#include "process/mapping_kind.h"

#include "base/file.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

enum binary_kind kind_of_user_path(const char *path)
{
    static const struct {
        const char *prefix;
        enum binary_kind kind;
    } kinds[] = {
        {"//anon", BINARY_ANONYMOUS},         {"[anon", BINARY_ANONYMOUS},
        {"[heap]", BINARY_ANONYMOUS},         {"[stack", BINARY_ANONYMOUS},
        {"/dev/zero", BINARY_ANONYMOUS},      {"/dev/ashmem", BINARY_ANONYMOUS},
        {"/anon_hugepage", BINARY_ANONYMOUS}, {"/memfd:", BINARY_ANONYMOUS},
        {"/SYSV", BINARY_ANONYMOUS},          {"[vdso", BINARY_VDSO},
        {"[sigpage]", BINARY_SIGPAGE},        {"[", BINARY_SPECIAL},
        {"//toolong", BINARY_SPECIAL},        {"//enomem", BINARY_SPECIAL},
    };
    for (size_t i = 0; *path && i < COUNT_OF(kinds); i++)
        if ((path[1] == kinds[i].prefix[1] || !kinds[i].prefix[1]) && starts_with(path, kinds[i].prefix))
            return kinds[i].kind;
    return *path ? BINARY_FILE : BINARY_ANONYMOUS;
}

bool path_is_of_assembly(const char *path)
{
    const char *suffix = strrchr(path_name(path), '.');
    return suffix && (starts_with(suffix, ".dll") || starts_with(suffix, ".exe"));
}

void identify_user_mapping(const struct mmap_record *mmap, struct binary_identity *identity)
{
    *identity = (struct binary_identity){
        .kind = kind_of_user_path(mmap->path),
        .path = mmap->path,
        .build_id = mmap->build_id,
        .device_major = mmap->device_major,
        .device_minor = mmap->device_minor,
        .inode = mmap->inode,
        .inode_generation = mmap->inode_generation,
        .pid = mmap->pid,
    };
    /* A program that was run from memory can still be found by its build-id. */
    if (identity->kind == BINARY_ANONYMOUS && mmap->build_id.size)
        identity->kind = BINARY_FILE;
    identity->is_32_bit = identity->kind == BINARY_VDSO && mmap->start <= UINT32_MAX;
    if (identity->kind == BINARY_FILE) {
        identity->mapped_offset = mmap->offset;
        identity->mapped_size = mmap->end - mmap->start;
    }
}

bool identify_kernel_mapping(const struct mmap_record *mmap, struct binary_identity *identity)
{
    *identity = (struct binary_identity){
        .path = mmap->path, .build_id = mmap->build_id, .pid = -1, .mapped_size = mmap->end - mmap->start};
    if (starts_with(mmap->path, KERNEL_PATH)) {
        const char *symbol = mmap->path + strlen(KERNEL_PATH);
        identity->kind = BINARY_KERNEL;
        identity->path = KERNEL_PATH;
        identity->reference_symbol = *symbol ? symbol : NULL;
        identity->load_address = mmap->offset;
        return true;
    }
    identity->kind = BINARY_MODULE;
    identity->load_address = mmap->start;
    return *mmap->path == '/' || *mmap->path == '[';
}
