#include "jit/file.h"

#include "base/file.h"
#include "jit/perf_map.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    CLOCK_TOLERANCE = 1000000, /* nanoseconds between creating a jitdump and mapping it */
};

struct jit_file *jit_file_create(const struct jit_process *process, enum file_role role, char *path,
                                 uint64_t known_since)
{
    struct jit_file *file = allocate(1, sizeof *file);
    file->process = process;
    file->role = role;
    file->path = path;
    file->known_since = known_since;
    return file;
}

void jit_file_destroy(struct jit_file *file)
{
    if (!file)
        return;
    growing_map_destroy(file->growth);
    code_log_deinit(&file->log);
    buffer_deinit(&file->text);
    file_unmap(file->mapping);
    free(file->host_path);
    free(file->path);
    free(file);
}

static bool is_dump(const struct jit_file *file)
{
    return file->role <= ROLE_UNMAPPED_DUMP;
}

/* Runtimes use CLOCK_MONOTONIC, and perf only if told to. A runtime maps its jitdump as it creates it, so
 * that one moment is known on both clocks. */
static void relate_clocks(struct jit_file *file)
{
    const struct jit_options *options = file->process->options;
    if (file->dump.counts_cycles)
        return;
    const bool has_shared_moment = file->known_since && file->dump.opened_at;
    const uint64_t shift = file->dump.opened_at - file->known_since;
    file->is_timed = options->clock_is_monotonic || has_shared_moment;
    if (!options->clock_is_monotonic && has_shared_moment && MIN(shift, -shift) > CLOCK_TOLERANCE)
        file->clock_shift = shift;
}

static bool read_dump(struct jit_file *file, int descriptor)
{
    if (!file_map(descriptor, file->host_path, &file->mapping))
        return false;
    struct error error;
    if (!jitdump_read(file->mapping, &file->dump, &file->log, &error))
        warnings_add(file->process->warnings, "%s: %s; %zu functions were read", file->host_path,
                     error.message, file->log.versions.count);
    relate_clocks(file);
    return true;
}

static bool read_map(struct jit_file *file, int descriptor)
{
    if (!file_read_all(descriptor, MAX_PERF_MAP_SIZE, &file->text))
        return false;
    file->size = file->text.size;
    if (!file->size && file->process->options->recording_path) /* beside a stream, it may yet grow */
        warnings_add(file->process->warnings, "%s is empty", file->host_path);
    const size_t unreadable = perf_map_read(&file->text, &file->log);
    if (unreadable)
        warnings_add(file->process->warnings, "%s: skipped %zu line%s not of the form START SIZE NAME",
                     file->host_path, unreadable, unreadable == 1 ? "" : "s");
    return true;
}

struct jit_file_query jit_file_query_of(const struct jit_file *file)
{
    return (struct jit_file_query){file->process->pid, file->path, file->role == ROLE_INIT_MAP};
}

static void load(struct jit_file *file)
{
    const struct jit_file_query query = jit_file_query_of(file);
    file->host_path = jit_file_find(&query, file->process->options);
    if (!file->host_path) {
        if (file->role == ROLE_MAPPED_DUMP)
            warnings_add(file->process->warnings,
                         "%s was not found; give the folder that holds it with --jit-dir", file->path);
        return;
    }
    const int descriptor = file_open_regular(NULL, file->host_path);
    if (descriptor < 0 || !(is_dump(file) ? read_dump : read_map)(file, descriptor)) {
        warnings_add(file->process->warnings, "cannot read %s: %s", file->host_path,
                     errno == EINVAL ? "not a regular file" : strerror(errno));
        free(file->host_path);
        file->host_path = NULL;
    }
    if (descriptor >= 0)
        close(descriptor);
    code_log_index(&file->log);
}

static void warn_of_doubt(struct jit_file *file, const struct code_log *log, uint64_t address,
                          const struct code_version *version)
{
    if (file->is_timed || atomic_load_explicit(&file->has_warned, memory_order_relaxed))
        return;
    if (file->role == ROLE_INIT_MAP)
        warnings_add(file->process->warnings,
                     "%s was taken for the perf map of process %" PRId32 ", whose code it covers",
                     file->host_path, file->process->pid);
    else if (code_log_is_contested(log, address, version))
        warnings_add(file->process->warnings,
                     "%s: some sampled addresses held several functions in turn, so names may be wrong; %s",
                     file->host_path ? file->host_path : file->path,
                     is_dump(file) ? "record with -k mono" : "a jitdump would tell them apart");
    else
        return;
    file->has_warned = true;
}

static void load_once(struct jit_file *file)
{
    if (!once_begin(&file->loaded))
        return;
    load(file);
    const struct jit_file_query query = jit_file_query_of(file);
    if (file->role == ROLE_MAP && !file->process->options->recording_path)
        file->growth = growing_map_create(&query, file->process->options, file->size, file->log.end_position);
    once_end(&file->loaded);
}

static uint64_t on_own_clock(const struct jit_file *file, uint64_t time)
{
    return file->dump.counts_cycles || !time || time == UINT64_MAX ? UINT64_MAX : time + file->clock_shift;
}

const struct code_version *jit_file_locate(struct jit_file *file, const struct code_query *query)
{
    load_once(file);
    struct code_query own = *query;
    own.time = on_own_clock(file, query->time);
    own.forked_at = file->is_timed ? on_own_clock(file, query->forked_at) : UINT64_MAX;
    const struct code_log *log;
    const struct code_version *version =
        file->growth ? growing_map_find(file->growth, own.address, query->time, &log) : NULL;
    if (!version)
        version = code_log_find(log = &file->log, &own);
    if (!version)
        return NULL;
    const bool is_inherited = query->forked_at != UINT64_MAX && version->writer != query->pid;
    if (file->is_timed && version->until && (is_inherited ? own.forked_at : own.time) > version->until)
        return NULL;
    /* Without times, nothing shows which of its parent's functions a child was left with. */
    if (is_inherited && !file->is_timed && code_log_is_contested(log, own.address, version))
        return NULL;
    warn_of_doubt(file, log, own.address, version);
    return version;
}

const struct code_version *jit_file_at_position(const struct jit_file *file, uint64_t position)
{
    if (!once_is_done(&file->loaded))
        return NULL;
    return file->growth && position >= file->log.end_position
               ? growing_map_at_position(file->growth, position)
               : code_log_at_position(&file->log, position);
}
