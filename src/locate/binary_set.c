#include "locate/binary_set.h"

#include "jit/jit.h"
#include "locate/private.h"

#include <sys/stat.h>
#include <sys/utsname.h>

enum {
    MAX_IDS_PER_PATH = 64,
    MAX_SAMPLED_OFFSETS = 32,
};

bool target_may_be_this_host(const struct target *target)
{
    struct utsname host;
    return uname(&host) == 0 &&
           (target->arch == ARCH_UNKNOWN || target->arch == arch_from_name(host.machine)) &&
           (!target->hostname || strcmp(target->hostname, host.nodename) == 0) &&
           (!target->kernel_release || strcmp(target->kernel_release, host.release) == 0);
}

static void ask_supplier(struct binary_files *files)
{
    files->code.image = files->set->supplier(files->set->supplier_context, &files->visible);
}

struct binary_set *binary_set_create_supplied(code_supplier *supplier, void *context)
{
    static const struct finder finder = {.find_code = ask_supplier};
    struct binary_set *set = allocate(1, sizeof *set);
    set->finder = &finder;
    set->supplier = supplier;
    set->supplier_context = context;
    set->jit_options.only_in_jit_dir = true;
    return set;
}

void binary_set_destroy(struct binary_set *set)
{
    if (!set)
        return;
    array_for_each (files, &set->binaries)
        binary_files_destroy(*files);
    array_deinit(&set->binaries);
    array_for_each (note, &set->notes)
        array_deinit(&note->ids);
    array_deinit(&set->notes);
    for (size_t kind = 0; kind < COUNT_OF(set->embedded); kind++) {
        array_for_each (file, &set->embedded[kind])
            buffer_deinit(file);
        array_deinit(&set->embedded[kind]);
    }
    interner_deinit(&set->identities);
    interner_deinit(&set->strings);
    interner_deinit(&set->noted_paths);
    buffer_deinit(&set->key);
    if (set->finder->deinit)
        set->finder->deinit(set);
    free(set);
}

static const char *keep_string(struct binary_set *set, const char *string)
{
    return string ? intern_string(&set->strings, string) : NULL;
}

void binary_set_describe_target(struct binary_set *set, const struct target *target)
{
    set->target = *target;
    set->target.hostname = keep_string(set, target->hostname);
    set->target.kernel_release = keep_string(set, target->kernel_release);
    set->target.recording_path = keep_string(set, target->recording_path);
    set->jit_options.recording_path = set->target.recording_path;
    set->jit_options.may_be_this_host = target_may_be_this_host(target);
    set->jit_options.clock_is_monotonic = target->clock_is_monotonic;
    struct stat status;
    if (target->recording_path && stat(target->recording_path, &status) == 0)
        set->recorded_until = status.st_mtim;
}

static struct path_note *note_of(struct binary_set *set, const char *path)
{
    const uint32_t index = intern(&set->noted_paths, path, strlen(path));
    array_extend(&set->notes, (size_t)index + 1);
    return &set->notes.items[index];
}

/* Until its search has been made, more may become known about a binary. If true, call end_amendment(). */
static bool begin_amendment(struct binary_files *files)
{
    return once_begin(&files->code_once);
}

static void end_amendment(struct binary_files *files)
{
    pthread_mutex_unlock(&files->code_once.lock);
}

static void apply_note(struct binary_files *files, const struct path_note *note)
{
    /* perf gives the vDSO of 32-bit tasks the id of the 64-bit one. */
    const struct binary_identity *recorded = &files->visible.recorded;
    const enum arch arch = files->set->target.arch;
    if (recorded->kind == BINARY_VDSO && recorded->is_32_bit && arch_compat(arch))
        return;
    if (!note->ids.count || !begin_amendment(files))
        return;
    const bool is_certain = note->is_in_table && note->ids.count == 1;
    files->visible.recorded.build_id = is_certain ? note->ids.items[0] : (struct build_id){0};
    files->likely_ids.count = 0;
    for (size_t i = 0; !is_certain && i < note->ids.count; i++)
        array_push(&files->likely_ids, note->ids.items[i]);
    end_amendment(files);
}

/* False if it is nothing new. */
static bool add_id(struct path_note *note, const struct build_id *id)
{
    array_for_each (known, &note->ids)
        if (build_id_matches(id, known))
            return false;
    if (note->ids.count == MAX_IDS_PER_PATH)
        return false;
    array_push(&note->ids, *id);
    return true;
}

void binary_set_note_build_id(struct binary_set *set, const char *path, const struct build_id *id)
{
    struct path_note *note = note_of(set, path);
    if (!id->size || (!add_id(note, id) && note->is_in_table))
        return;
    note->is_in_table = true;
    for (struct binary_files *files = note->waiting; files; files = files->next_of_path)
        apply_note(files, note);
}

void binary_set_embed(struct binary_set *set, enum embedded_file kind, struct span bytes)
{
    struct buffer copy = {0};
    buffer_append(&copy, bytes.data, bytes.size);
    pthread_mutex_lock(&set->embedded_lock);
    if (copy.size)
        array_push(&set->embedded[kind], copy);
    pthread_mutex_unlock(&set->embedded_lock);
}

void binary_set_inherit(struct binary_set *set, const struct binary_set *earlier)
{
    binary_set_describe_target(set, &earlier->target);
    for (size_t kind = 0; kind < COUNT_OF(set->embedded); kind++) {
        array_for_each (file, &earlier->embedded[kind])
            binary_set_embed(set, (enum embedded_file)kind, buffer_span(file));
    }
}

struct span binary_set_embedded(struct binary_set *set, enum embedded_file kind, size_t index)
{
    pthread_mutex_lock(&set->embedded_lock);
    const struct span bytes =
        index < set->embedded[kind].count ? buffer_span(&set->embedded[kind].items[index]) : (struct span){0};
    pthread_mutex_unlock(&set->embedded_lock);
    return bytes;
}

static void write_key(struct buffer *key, const struct binary_identity *identity)
{
    uint64_t numbers[5] = {identity->kind, [4] = identity->first_mapped ? identity->mapped_offset + 1 : 0};
    if (identity->kind == BINARY_ANONYMOUS) {
        numbers[1] = (uint32_t)identity->pid;
        numbers[2] = identity->generation;
    } else if (identity->kind != BINARY_FILE) {
        numbers[1] = identity->is_32_bit;
        numbers[2] = identity->load_address;
    } else if (!identity->build_id.size) {
        numbers[1] = (uint64_t)identity->device_major << 32 | identity->device_minor;
        numbers[2] = identity->inode;
        numbers[3] = identity->inode_generation;
    }
    key->size = 0;
    buffer_append(key, numbers, sizeof numbers);
    if (identity->kind != BINARY_ANONYMOUS) {
        buffer_append(key, &identity->build_id, sizeof identity->build_id);
        buffer_append_string(key, identity->path);
    }
}

static void add_binary(struct binary_set *set, const struct binary_identity *identity)
{
    struct binary_files *files = allocate(1, sizeof *files);
    struct binary *binary = &files->visible;
    binary->recorded = *identity;
    binary_init_module(binary, (uint32_t)set->binaries.count);
    binary->recorded.path = keep_string(set, identity->path);
    binary->recorded.reference_symbol = keep_string(set, identity->reference_symbol);
    files->set = set;
    files->first_with_inode = set->first_with_inode;
    files->debug.purpose = PURPOSE_DEBUG;
    files->kallsyms.purpose = PURPOSE_KALLSYMS;
    array_push(&set->binaries, files);

    if (identity->kind == BINARY_ANONYMOUS) {
        binary->jit = jit_create(identity->pid, &set->jit_options, set->warnings);
    } else if (!identity->build_id.size) {
        struct path_note *note = note_of(set, identity->path);
        files->next_of_path = note->waiting;
        files->of_same_path = note->waiting = files;
        apply_note(files, note);
    } else if (identity->kind == BINARY_FILE) {
        add_id(note_of(set, identity->path), &identity->build_id);
    }
    if (identity->kind == BINARY_KERNEL && !binary_is_guest_kernel(binary) &&
        (!set->kernel || !set->kernel->recorded.load_address))
        set->kernel = binary;
    if (!set->first_with_inode && identity->kind == BINARY_FILE && identity->inode)
        set->first_with_inode = binary;
}

struct binary *binary_set_intern(struct binary_set *set, const struct binary_identity *identity)
{
    write_key(&set->key, identity);
    const uint32_t index = intern(&set->identities, set->key.data, set->key.size);
    if (index == set->binaries.count)
        add_binary(set, identity);
    struct binary_files *files = set->binaries.items[index];
    struct binary_identity *recorded = &files->visible.recorded;
    if (identity->mapped_size && !recorded->mapped_size && begin_amendment(files)) {
        recorded->mapped_offset = identity->mapped_offset;
        recorded->mapped_size = identity->mapped_size;
        end_amendment(files);
    }
    if (identity->kind != BINARY_FILE || !identity->mapped_size || identity->first_mapped ||
        identity->mapped_offset == recorded->mapped_offset)
        return &files->visible;
    struct binary_identity part = *identity;
    part.first_mapped = &files->visible;
    return binary_set_intern(set, &part);
}

void binary_note_sample(struct binary *binary, uint64_t offset)
{
    struct binary_files *files = files_of(binary);
    if (files->sampled_offsets.count == MAX_SAMPLED_OFFSETS)
        return;
    array_for_each (known, &files->sampled_offsets)
        if (*known == offset)
            return;
    array_push(&files->sampled_offsets, offset);
}

void binary_set_note_all_mapped(struct binary_set *set)
{
    array_for_each (note, &set->notes)
        for (struct binary_files *files = note->waiting; files; files = files->next_of_path)
            files->of_same_path = note->waiting;
}

size_t binary_set_count(const struct binary_set *set)
{
    return set->binaries.count;
}

struct binary *binary_set_at(const struct binary_set *set, size_t index)
{
    return &set->binaries.items[index]->visible;
}

struct binary *binary_set_kernel(const struct binary_set *set)
{
    return set->kernel;
}

const struct target *binary_set_target(const struct binary_set *set)
{
    return &set->target;
}
