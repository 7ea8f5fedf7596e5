/* What processes and the kernel have mapped. */
#include "jit/jit.h"
#include "process/mapping_kind.h"
#include "process/remapped_text.h"
#include "process/tasks/private.h"

static struct binary *start_anonymous(struct task_table *tasks, struct process *process,
                                      struct binary *parent)
{
    const struct binary_identity identity = {.kind = BINARY_ANONYMOUS,
                                             .path = "//anon",
                                             .pid = process->pid,
                                             .generation = ++tasks->generations,
                                             .parent = parent,
                                             .forked_at = tasks->time};
    process->anonymous = binary_set_intern(tasks->binaries, &identity);
    if (process->inner_pid)
        jit_note_inner_pid(process->anonymous->jit, process->inner_pid);
    return process->anonymous;
}

static struct binary *anonymous_binary(struct task_table *tasks, struct process *process)
{
    return process->anonymous ? process->anonymous : start_anonymous(tasks, process, NULL);
}

void tasks_inherit_memory(struct task_table *tasks, struct process *child, const struct process *parent)
{
    child->space = address_space_retain(believed_space(parent));
    child->watch.landmarks = parent->watch.landmarks;
    child->watch.samples = MIN(parent->watch.samples, EARLY_SAMPLES);
    child->watch.losses = parent->watch.samples_to_watch ? 0 : parent->watch.losses;
    child->program = parent->program;
    if (address_space_has_generated_code(child->space))
        address_space_set_owner(&child->space, start_anonymous(tasks, child, parent->anonymous));
}

/* Of memory that is not executable, only stacks are of use, and whatever takes the place of code. */
static bool is_data_worth_keeping(const struct process *process, const struct mmap_record *mmap,
                                  enum binary_kind kind)
{
    if (kind != BINARY_ANONYMOUS)
        return address_space_overlaps(process->space, mmap->start, mmap->end);
    /* A JIT makes its code writable for a moment, while stacks still lead through it. */
    const struct mapping *earlier = address_space_find(process->space, mmap->start);
    return !earlier || earlier->binary->recorded.kind != BINARY_ANONYMOUS;
}

void tasks_add_mapping(struct task_table *tasks, struct process *process, const struct mapping *mapping)
{
    exec_watch_catch_up(&process->watch, process->space, tasks->losses);
    struct address_space **const spaces[] = {&process->space, &process->watch.mapped_since};
    for (size_t i = 0; i < (process->watch.samples_to_watch ? 2U : 1U); i++) {
        address_space_map(spaces[i], mapping);
        if (mapping->binary->jit || mapping->may_hold_generated)
            address_space_set_owner(spaces[i], anonymous_binary(tasks, process));
    }
}

static void map_user(struct task_table *tasks, const struct mmap_record *mmap, uint64_t time)
{
    struct process *process = tasks_find_thread(tasks, mmap->pid, mmap->tid)->process;
    struct binary_identity identity;
    identify_user_mapping(mmap, &identity);
    if (identity.kind == BINARY_FILE && jit_cares_for_mapping(mmap->path))
        jit_note_mapping(anonymous_binary(tasks, process)->jit, mmap->path, time);

    struct mapping copy;
    const bool has_copy = find_remapped_text(process->space, process->program, mmap, &copy);
    struct mapping mapping = {mmap->start, mmap->end, mmap->start, .is_executable = mmap->is_executable,
                              .is_shared = mmap->is_shared};
    if (!mmap->is_executable) {
        if (!is_data_worth_keeping(process, mmap, identity.kind))
            return;
        if (!tasks->data)
            tasks->data = binary_set_intern(
                tasks->binaries, &(struct binary_identity){.kind = BINARY_SPECIAL, .path = "[data]"});
        mapping.binary = tasks->data;
    } else if (identity.kind == BINARY_ANONYMOUS || has_copy) {
        mapping.binary = anonymous_binary(tasks, process);
    } else {
        mapping.binary = binary_set_intern(tasks->binaries, &identity);
        /* For memory without a file, old kernels give the address where the offset should be. */
        mapping.offset = identity.kind == BINARY_FILE ? mmap->offset : 0;
        mapping.may_hold_generated = identity.kind == BINARY_FILE && path_is_of_assembly(mmap->path);
        if (!process->program && identity.kind == BINARY_FILE)
            process->program = binary_first_mapped(mapping.binary);
    }
    tasks_add_mapping(tasks, process, &mapping);
    if (has_copy)
        tasks_add_mapping(tasks, process, &copy);
}

static void map_kernel(struct task_table *tasks, const struct mmap_record *mmap)
{
    struct binary_identity identity;
    if (!identify_kernel_mapping(mmap, &identity))
        return;
    struct binary *binary = binary_set_intern(tasks->binaries, &identity);
    if (identity.kind == BINARY_KERNEL)
        tasks->kernel = binary;
    const uint64_t offset = identity.kind == BINARY_KERNEL ? mmap->start : 0;
    address_space_map(&tasks->kernel_space,
                      &(struct mapping){mmap->start, mmap->end, offset, binary, .is_executable = true});
}

void tasks_apply_mmap(struct task_table *tasks, const struct record *record)
{
    struct mmap_record mmap;
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER ||
        !mmap_record_decode(record, &mmap))
        return;
    if (mode == PERF_RECORD_MISC_KERNEL)
        map_kernel(tasks, &mmap);
    else
        map_user(tasks, &mmap, record->time);
}
