#include "record/unwinding/mapped_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lines.h"
#include "record/capture/file_routes.h"
#include "record/sampling/syscall.h"
#include "record/system/machine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MAX_RESIDENT_SIZE = 4 << 20,
    MAX_RETRY_GAP = 64,         /* in rounds */
    FILE_CLOCK_TICK = 10000000, /* in nanoseconds: a file's times lag by up to this */
    NANOSECONDS = 1000000000,
};

/* What is known of a binary whose code was asked for. */
struct mapped_file {
    int descriptor;
    struct span bytes; /* empty if it was not found */
    struct timespec modified;
    uint64_t next_check; /* a round; zero for a binary that needs none */
    uint64_t checked_at; /* the number of a sample */
    uint32_t retry_gap;
};

struct mapped_files {
    ARRAY(struct mapped_file) by_index;
    ARRAY(struct buffer) vdsos;
    size_t open_count;
    uint64_t round, sample_number;
    const struct sample *sample;
    const struct address_space *space;

    int memory_status; /* /proc/self/statm */
    uint64_t resident_after_release;
    struct sigaction earlier_handler;
    volatile sig_atomic_t has_faulted;
};

static _Thread_local struct mapped_files *being_read;

/* A file has been cut short. The unwinder copes with any bytes, so it may go on with zeroes. */
static void replace_lost_page(int signal, siginfo_t *info, void *context)
{
    (void)context;
    const size_t page = machine_page_size();
    if (being_read && info->si_code == BUS_ADRERR &&
        mmap((char *)info->si_addr - (uintptr_t)info->si_addr % page, page, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
        being_read->has_faulted = true;
        return;
    }
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
}

struct mapped_files *mapped_files_create(void)
{
    struct mapped_files *files = allocate(1, sizeof *files);
    files->round = 1;
    files->memory_status = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO},
              &files->earlier_handler);
    return files;
}

static void close_all(struct mapped_files *files)
{
    array_for_each (file, &files->by_index)
        if (file->bytes.size)
            close(file->descriptor);
    files->by_index.count = files->open_count = 0;
    files->has_faulted = false;
}

void mapped_files_destroy(struct mapped_files *files)
{
    sigaction(SIGBUS, &files->earlier_handler, NULL);
    close_all(files);
    array_deinit(&files->by_index);
    array_for_each (vdso, &files->vdsos)
        buffer_deinit(vdso);
    array_deinit(&files->vdsos);
    if (files->memory_status >= 0)
        close(files->memory_status);
    free(files);
}

void mapped_files_add_vdso(struct mapped_files *files, struct span image)
{
    struct buffer copy = {0};
    buffer_append(&copy, image.data, image.size);
    array_push(&files->vdsos, copy);
}

static struct elf_image *open_vdso(const struct mapped_files *files, const struct binary_identity *recorded)
{
    array_for_each (vdso, &files->vdsos) {
        struct buffer copy = {0};
        buffer_append(&copy, vdso->data, vdso->size);
        struct error ignored;
        struct elf_image *image = elf_image_own_copy(recorded->path, copy, NULL, &ignored);
        if (image && image->is_64_bit != recorded->is_32_bit)
            return image;
        elf_image_close(image);
    }
    return NULL;
}

/* By a margin, as files' clocks are coarse. A time far ahead is no evidence: many boards start in 1970. */
static bool has_changed_since(const struct stat *status, const struct sample *sample)
{
    const struct perf_event_attr *attr = (const void *)sample->event->attr.data;
    const int64_t now = (int64_t)clock_nanoseconds(CLOCK_REALTIME),
                  age = now - ((int64_t)status->st_ctim.tv_sec * NANOSECONDS + status->st_ctim.tv_nsec);
    return age > -NANOSECONDS &&
           age < (int64_t)(clock_nanoseconds(event_clock(attr)) - sample->time) + FILE_CLOCK_TICK;
}

/* For a file without a build-id. A removed file's inode is soon used again, and other file systems have the
 * same numbers. */
static bool is_same_inode(enum file_route route, const struct stat *status,
                          const struct task_mapping *mapping, const struct sample *sample)
{
    return file_route_is_right(route, status, mapping) && !has_changed_since(status, sample) &&
           (route != ROUTE_OUR_ROOT ||
            status->st_dev == makedev(mapping->device_major, mapping->device_minor));
}

static struct task_mapping describe_mapping(const struct address_space *space, struct binary *binary)
{
    const struct mapping *found = address_space_next(space, 0);
    while (found && binary_first_mapped(found->binary) != binary_first_mapped(binary))
        found = address_space_next(space, found->end);
    const struct binary_identity *recorded = &binary->recorded;
    return (struct task_mapping){.start = found ? found->start : 0,
                                 .size = found ? found->end - found->start : 0,
                                 .inode = recorded->inode,
                                 .device_major = recorded->device_major,
                                 .device_minor = recorded->device_minor,
                                 .path = span_of_string(recorded->path)};
}

/* On success `file` takes over the descriptor. */
static struct elf_image *try_file(const struct mapped_files *files, const struct binary_identity *recorded,
                                  const struct task_mapping *mapping, enum file_route route, int descriptor,
                                  struct mapped_file *file)
{
    struct stat status;
    struct span bytes;
    if (fstat(descriptor, &status) != 0 ||
        (!recorded->build_id.size && !is_same_inode(route, &status, mapping, files->sample)) ||
        !file_map(descriptor, "a sampled binary", &bytes))
        return NULL;
    struct error ignored;
    struct elf_image *image = elf_image_own_mapping(recorded->path, bytes, recorded->mapped_offset,
                                                    recorded->mapped_size, NULL, &ignored);
    if (!image || !elf_has_code(image) || image->is_cut_short ||
        (recorded->build_id.size && !elf_image_has_id(image, &recorded->build_id))) {
        elf_image_close(image);
        return NULL;
    }
    *file = (struct mapped_file){.descriptor = descriptor, .bytes = bytes, .modified = status.st_mtim};
    return image;
}

static struct elf_image *open_file(const struct mapped_files *files, struct binary *binary,
                                   struct mapped_file *file)
{
    const struct task_mapping mapping = describe_mapping(files->space, binary);
    struct elf_image *image = NULL;
    for (enum file_route route = 0; route < ROUTE_COUNT && !image; route++) {
        char *path = file_route_path(route, (uint32_t)files->sample->tid, &mapping);
        const int descriptor = file_open_regular(NULL, path);
        free(path);
        if (descriptor >= 0 &&
            !(image = try_file(files, &binary->recorded, &mapping, route, descriptor, file)))
            close(descriptor);
    }
    return image;
}

static struct elf_image *supply(void *context, struct binary *binary)
{
    struct mapped_files *files = context;
    if (binary->recorded.kind != BINARY_FILE && binary->recorded.kind != BINARY_VDSO)
        return NULL;
    array_extend(&files->by_index, (size_t)binary->module.index + 1);
    struct mapped_file *file = &files->by_index.items[binary->module.index];
    if (binary->recorded.kind == BINARY_VDSO)
        return open_vdso(files, &binary->recorded);
    struct elf_image *image = open_file(files, binary, file);
    files->open_count += image != NULL;
    file->next_check = files->round + 1;
    return image;
}

struct binary_set *mapped_files_start_set(struct mapped_files *files)
{
    close_all(files);
    return binary_set_create_supplied(supply, files);
}

size_t mapped_files_open_count(const struct mapped_files *files)
{
    return files->open_count;
}

void mapped_files_start_round(struct mapped_files *files)
{
    files->round++;
}

void mapped_files_begin_sample(struct mapped_files *files, const struct sample *sample,
                               const struct address_space *space)
{
    files->sample = sample;
    files->sample_number++;
    files->space = space;
    being_read = files;
}

/* Another process may show a file that the first to need it could not, as that had ended. */
static bool has_turned_up(const struct mapped_files *files, struct binary *binary, struct mapped_file *file)
{
    file->retry_gap = MIN(2 * file->retry_gap + 1, MAX_RETRY_GAP);
    file->next_check = files->round + file->retry_gap;
    struct mapped_file trial;
    struct elf_image *image = open_file(files, binary, &trial);
    if (!image)
        return false;
    elf_image_close(image);
    close(trial.descriptor);
    return true;
}

static bool is_outdated(const struct mapped_files *files, struct binary *binary, struct mapped_file *file)
{
    if (!file->bytes.size)
        return has_turned_up(files, binary, file);
    file->next_check = files->round + 1;
    file->checked_at = files->sample_number;
    struct stat status;
    return fstat(file->descriptor, &status) != 0 || (uint64_t)status.st_size != file->bytes.size ||
           status.st_mtim.tv_sec != file->modified.tv_sec || status.st_mtim.tv_nsec != file->modified.tv_nsec;
}

bool mapped_files_end_sample(struct mapped_files *files, const struct unwound *unwound, bool has_read_code)
{
    bool is_sound = true;
    const struct module *checked = NULL;
    for (size_t i = 0; is_sound && i < unwound->count; i++) {
        struct module *module = unwound->frames[i].module;
        if (module == checked || !module || module->index >= files->by_index.count)
            continue;
        checked = module;
        struct mapped_file *file = &files->by_index.items[module->index];
        const bool was_read = has_read_code && file->bytes.size && file->checked_at != files->sample_number;
        if (file->next_check && (file->next_check <= files->round || was_read))
            is_sound = !is_outdated(files, binary_of(module), file);
    }
    being_read = NULL;
    return is_sound && !files->has_faulted;
}

/* Of all that a file backs. */
static uint64_t resident_size(const struct mapped_files *files)
{
    uint8_t text[128];
    const ssize_t size = pread(files->memory_status, text, sizeof text, 0);
    struct span line = {text, (size_t)MAX(size, 0)};
    line_take_word(&line);
    line_take_word(&line);
    uint64_t pages;
    return take_decimal(&line, &pages) ? pages * machine_page_size() : 0;
}

void mapped_files_limit_pages(struct mapped_files *files)
{
    if (resident_size(files) < files->resident_after_release + MAX_RESIDENT_SIZE)
        return;
    array_for_each (file, &files->by_index)
        if (file->bytes.size)
            madvise((void *)file->bytes.data, file->bytes.size, MADV_DONTNEED);
    files->resident_after_release = resident_size(files);
}
