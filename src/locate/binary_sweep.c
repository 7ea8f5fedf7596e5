/* Rids a set of the binaries that no process maps any more. */
#include "locate/private.h"

void binary_want(struct binary *binary)
{
    for (; binary && !files_of(binary)->is_wanted; binary = binary->recorded.parent) {
        files_of(binary)->is_wanted = true;
        binary_want(binary->recorded.first_mapped);
    }
}

static struct binary_files *first_wanted_of_path(struct binary_files *files)
{
    while (files && !files->is_wanted)
        files = files->next_of_path;
    return files;
}

static void move_string(struct interner *strings, const char **string)
{
    *string = *string ? intern_string(strings, *string) : NULL;
}

static void sweep_strings(struct binary_set *set)
{
    struct interner strings = {0};
    move_string(&strings, &set->target.hostname);
    move_string(&strings, &set->target.kernel_release);
    move_string(&strings, &set->target.recording_path);
    set->jit_options.recording_path = set->target.recording_path;
    array_for_each (files, &set->binaries) {
        move_string(&strings, &(*files)->visible.recorded.path);
        move_string(&strings, &(*files)->visible.recorded.reference_symbol);
    }
    interner_deinit(&set->strings);
    set->strings = strings;
}

/* After the strings, which then are the paths that are still mapped. */
static void sweep_notes(struct binary_set *set)
{
    struct interner paths = {0};
    size_t kept = 0;
    for (uint32_t i = 0, unused; i < set->notes.count; i++) {
        const struct span path = set->noted_paths.keys.items[i];
        struct path_note *note = &set->notes.items[i];
        if (note->is_in_table || interner_find(&set->strings, path.data, path.size, &unused)) {
            intern(&paths, path.data, path.size);
            set->notes.items[kept++] = *note;
        } else {
            array_deinit(&note->ids);
        }
    }
    set->notes.count = kept;
    interner_deinit(&set->noted_paths);
    set->noted_paths = paths;
}

static void unlink_unwanted(struct binary_set *set)
{
    array_for_each (note, &set->notes)
        note->waiting = first_wanted_of_path(note->waiting);
    array_for_each (files, &set->binaries) {
        if ((*files)->is_wanted) {
            (*files)->next_of_path = first_wanted_of_path((*files)->next_of_path);
            (*files)->of_same_path = first_wanted_of_path((*files)->of_same_path);
        }
    }
}

void binary_set_sweep(struct binary_set *set)
{
    binary_want(set->kernel);
    binary_want(set->first_with_inode);
    unlink_unwanted(set);
    struct interner identities = {0};
    for (size_t i = 0; i < set->binaries.count; i++) {
        struct binary_files *files = set->binaries.items[i];
        if (!files->is_wanted) {
            binary_files_destroy(files);
            continue;
        }
        const struct span key = set->identities.keys.items[i];
        files->is_wanted = false;
        files->visible.module.index = intern(&identities, key.data, key.size);
        set->binaries.items[files->visible.module.index] = files;
    }
    set->binaries.count = identities.keys.count;
    interner_deinit(&set->identities);
    set->identities = identities;
    sweep_strings(set);
    sweep_notes(set);
}
