#include "binary/jit.h"

#include "base/file.h"
#include "base/once.h"
#include "binary/jit/jitdump_lines.h"
#include "binary/jit/perf_map.h"
#include "binary/jit/places.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* An offset is a set top bit, the number of a file, and a position in that file's log. */
#define KNOWN_CODE (UINT64_C(1) << 63)

enum {
    POSITION_BITS = 56,
    MAX_FILES = 16, /* for one process */
    MAX_PERF_MAP_SIZE = 1 << 30,
    CLOCK_TOLERANCE = 1000000, /* nanoseconds between creating a jitdump and mapping it */
};

/* In the order in which they are asked. */
enum file_role {
    ROLE_MAPPED_DUMP,
    ROLE_UNMAPPED_DUMP, /* the recording may have missed the mapping */
    ROLE_MAP,
    ROLE_INIT_MAP, /* perf-1.map, handed over by the user: only a container has a runtime as process 1 */
    ROLE_COUNT,
};

struct jit_file {
    enum file_role role;
    char *path;
    uint64_t known_since;

    struct once loaded;
    char *host_path; /* null if it was not found or cannot be read */
    struct buffer text;
    struct span mapping;
    struct jitdump dump;
    struct code_log log;
    uint64_t clock_shift; /* add it to a sample's time */
    bool is_timed;        /* times can be trusted to tell versions apart */
    atomic_bool has_warned;
};

struct jit {
    int32_t pid;
    const struct search_options *options;
    const struct target *target;
    struct warnings *warnings;
    struct once has_usual_files;
    atomic_size_t file_count; /* only grows, after the file is complete */
    struct jit_file *files[MAX_FILES];
};

struct jit *jit_create(int32_t pid, const struct search_options *options, const struct target *target,
                       struct warnings *warnings)
{
    struct jit *jit = allocate(1, sizeof *jit);
    jit->pid = pid;
    jit->options = options;
    jit->target = target;
    jit->warnings = warnings;
    return jit;
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    for (size_t i = 0; i < jit->file_count; i++) {
        struct jit_file *file = jit->files[i];
        code_log_deinit(&file->log);
        buffer_deinit(&file->text);
        file_unmap(file->mapping);
        free(file->host_path);
        free(file->path);
        free(file);
    }
    free(jit);
}

/* Takes over `path`. */
static void add_file(struct jit *jit, enum file_role role, char *path, uint64_t time)
{
    bool is_wanted = jit->file_count < MAX_FILES;
    for (size_t i = 0; i < jit->file_count; i++)
        is_wanted &= jit->files[i]->role != role || strcmp(jit->files[i]->path, path) != 0;
    if (!is_wanted) {
        free(path);
        return;
    }
    struct jit_file *file = allocate(1, sizeof *file);
    file->role = role;
    file->path = path;
    file->known_since = time;
    jit->files[jit->file_count] = file;
    jit->file_count++;
}

static void add_perf_map(struct jit *jit, enum file_role role, int32_t pid, uint64_t time)
{
    add_file(jit, role, format_string("/tmp/perf-%" PRId32 ".map", pid), time);
}

/* Put off until needed, since most processes generate no code. */
static void add_usual_files(struct jit *jit)
{
    if (!once_begin(&jit->has_usual_files))
        return;
    add_file(jit, ROLE_UNMAPPED_DUMP, format_string("/tmp/jit-%" PRId32 ".dump", jit->pid), 0);
    add_perf_map(jit, ROLE_MAP, jit->pid, 0);
    add_perf_map(jit, ROLE_INIT_MAP, 1, 0);
    once_end(&jit->has_usual_files);
}

/* The number in a name that is `prefix`, a number and `suffix`; else zero. */
static int32_t pid_in_name(const char *name, const char *prefix, const char *suffix)
{
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return 0;
    char *end;
    const long long pid = strtoll(name + strlen(prefix), &end, 10);
    return pid > 0 && pid <= INT32_MAX && strcmp(end, suffix) == 0 ? (int32_t)pid : 0;
}

/* Both kinds of file are named by the pid that the process has in its container. */
static int32_t pid_of_dump(const char *path)
{
    return pid_in_name(path_name(path), "jit-", ".dump");
}

static int32_t pid_of_jvm_counters(const char *path)
{
    return strstr(path, "/hsperfdata_") ? pid_in_name(path_name(path), "", "") : 0;
}

bool jit_cares_for_mapping(const char *path)
{
    return pid_of_dump(path) || pid_of_jvm_counters(path);
}

void jit_note_mapping(struct jit *jit, const char *path, uint64_t time)
{
    const int32_t dump_pid = pid_of_dump(path), jvm_pid = pid_of_jvm_counters(path);
    if (!dump_pid && !jvm_pid)
        return;
    add_usual_files(jit);
    if (dump_pid)
        add_file(jit, ROLE_MAPPED_DUMP, copy_string(path), time);
    add_perf_map(jit, ROLE_MAP, dump_pid ? dump_pid : jvm_pid, time);
}

void jit_note_inner_pid(struct jit *jit, int32_t pid)
{
    add_usual_files(jit);
    add_perf_map(jit, ROLE_MAP, pid, 0);
}

static bool is_dump(const struct jit_file *file)
{
    return file->role <= ROLE_UNMAPPED_DUMP;
}

/* Runtimes use CLOCK_MONOTONIC, and perf only if told to. A runtime maps its jitdump as it creates it, so
 * that one moment is known on both clocks. */
static void relate_clocks(const struct target *target, struct jit_file *file)
{
    if (file->dump.counts_cycles)
        return;
    const bool has_shared_moment = file->known_since && file->dump.opened_at;
    const uint64_t shift = file->dump.opened_at - file->known_since;
    file->is_timed = target->clock_is_monotonic || has_shared_moment;
    if (!target->clock_is_monotonic && has_shared_moment && MIN(shift, -shift) > CLOCK_TOLERANCE)
        file->clock_shift = shift;
}

static bool read_dump(const struct jit *jit, struct jit_file *file, int descriptor)
{
    if (!file_map(descriptor, &file->mapping))
        return false;
    struct error error;
    if (!jitdump_read(file->mapping, &file->dump, &file->log, &error))
        warn(jit->warnings, "%s: %s; %zu functions were read", file->host_path, error.message,
             file->log.versions.count);
    relate_clocks(jit->target, file);
    return true;
}

static bool read_map(const struct jit *jit, struct jit_file *file, int descriptor)
{
    if (!file_read_all(descriptor, MAX_PERF_MAP_SIZE, &file->text))
        return false;
    const size_t unreadable = perf_map_read(&file->text, &file->log);
    if (unreadable)
        warn(jit->warnings, "%s: skipped %zu line%s not of the form START SIZE NAME", file->host_path,
             unreadable, unreadable == 1 ? "" : "s");
    return true;
}

static struct jit_file_query query_for(const struct jit *jit, const struct jit_file *file)
{
    return (struct jit_file_query){jit->pid, file->path, file->role == ROLE_INIT_MAP};
}

static void load(const struct jit *jit, struct jit_file *file)
{
    const struct jit_file_query query = query_for(jit, file);
    file->host_path = jit_file_find(&query, jit->options, jit->target);
    if (!file->host_path) {
        if (file->role == ROLE_MAPPED_DUMP)
            warn(jit->warnings, "%s was not found; give the folder that holds it with --jit-dir", file->path);
        return;
    }
    const int descriptor = file_open_regular(NULL, file->host_path);
    if (descriptor < 0 || !(is_dump(file) ? read_dump : read_map)(jit, file, descriptor)) {
        warn(jit->warnings, "cannot read %s: %s", file->host_path,
             errno == EINVAL ? "not a regular file" : strerror(errno));
        free(file->host_path);
        file->host_path = NULL;
    }
    if (descriptor >= 0)
        close(descriptor);
    code_log_index(&file->log);
}

static void warn_of_doubt(const struct jit *jit, struct jit_file *file, uint64_t address,
                          const struct code_version *version)
{
    if (file->is_timed || atomic_load_explicit(&file->has_warned, memory_order_relaxed))
        return;
    if (file->role == ROLE_INIT_MAP)
        warn(jit->warnings, "%s was taken for the perf map of process %" PRId32 ", whose code it covers",
             file->host_path, jit->pid);
    else if (code_log_is_contested(&file->log, address, version))
        warn(jit->warnings,
             "%s: some sampled addresses held several functions in turn, so names may be wrong; %s",
             file->host_path, is_dump(file) ? "record with -k mono" : "a jitdump would tell them apart");
    else
        return;
    file->has_warned = true;
}

static const struct code_version *find_in_file(const struct jit *jit, struct jit_file *file, uint64_t address,
                                               uint64_t time)
{
    if (once_begin(&file->loaded)) {
        load(jit, file);
        once_end(&file->loaded);
    }
    const uint64_t file_time = file->dump.counts_cycles || !time ? UINT64_MAX : time + file->clock_shift;
    const struct code_version *version = code_log_find(&file->log, address, file_time);
    if (!version || (file->is_timed && version->until && file_time > version->until))
        return NULL;
    warn_of_doubt(jit, file, address, version);
    return version;
}

uint64_t jit_locate(struct jit *jit, uint64_t address, uint64_t time)
{
    if (address & KNOWN_CODE)
        return address & ~KNOWN_CODE;
    add_usual_files(jit);
    const size_t count = jit->file_count;
    bool is_role_settled = false; /* the role before had its file, so no guess is needed */
    for (enum file_role role = 0; role < ROLE_COUNT; role++) {
        if (is_role_settled && (role == ROLE_UNMAPPED_DUMP || role == ROLE_INIT_MAP))
            continue;
        is_role_settled = false;
        for (size_t i = count; i-- > 0;) {
            struct jit_file *file = jit->files[i];
            if (file->role != role || file->known_since > time)
                continue;
            const struct code_version *version = find_in_file(jit, file, address, time);
            if (version)
                return KNOWN_CODE | (uint64_t)i << POSITION_BITS |
                       (version->position + address - version->address);
            is_role_settled |= file->host_path != NULL;
        }
    }
    return address;
}

struct located {
    const struct jit_file *file;
    const struct code_version *version;
    uint64_t offset_in_function;
};

static bool decode_offset(const struct jit *jit, uint64_t offset, struct located *located)
{
    const uint64_t number = (offset ^ KNOWN_CODE) >> POSITION_BITS;
    const uint64_t position = offset & ((UINT64_C(1) << POSITION_BITS) - 1);
    if (number >= jit->file_count || !once_is_done(&jit->files[number]->loaded))
        return false;
    located->file = jit->files[number];
    located->version = code_log_at_position(&located->file->log, position);
    if (!located->version)
        return false;
    located->offset_in_function = position - located->version->position;
    return true;
}

bool jit_find_function(struct jit *jit, uint64_t offset, struct jit_function *function)
{
    struct located located;
    if (!decode_offset(jit, offset, &located))
        return false;
    const struct code_version *version = located.version;
    *function = (struct jit_function){
        .name = version->name,
        .offset = offset - located.offset_in_function,
        .address = version->address,
        .size = version->size,
        .code = version->code,
        .eh_frame = version->eh_frame,
        .eh_frame_address = version->address + (version->size + 7) / 8 * 8, /* as `perf inject` lays it out */
    };
    return true;
}

bool jit_find_line(struct jit *jit, uint64_t offset, struct span *file, uint32_t *line)
{
    struct located located;
    return decode_offset(jit, offset, &located) &&
           jitdump_find_line(&located.file->dump, located.version, located.offset_in_function, file, line);
}

void jit_list_files(struct jit *jit, used_file_visitor *visit, void *context)
{
    for (size_t i = 0; i < jit->file_count; i++) {
        const struct jit_file *file = jit->files[i];
        if (!once_is_done(&file->loaded) || !file->host_path)
            continue;
        const struct jit_file_query query = query_for(jit, file);
        char *name = jit_file_unique_name(&query);
        visit(context, file->host_path, name);
        free(name);
    }
}
