#include "jit/jit.h"

#include "base/file.h"
#include "jit/file.h"
#include "jit/jitdump_lines.h"

#include <ctype.h>
#include <inttypes.h>

/* An offset is a set top bit, the number of a file, and a position in that file's log. */
#define KNOWN_CODE (UINT64_C(1) << 63)

enum {
    MAX_FILES = 16, /* for one process */
};

struct jit {
    struct jit_process process;
    struct once has_usual_files;
    atomic_size_t file_count; /* only grows, after the file is complete */
    struct jit_file *files[MAX_FILES];
};

struct jit *jit_create(int32_t pid, const struct jit_options *options, struct warnings *warnings)
{
    struct jit *jit = allocate(1, sizeof *jit);
    jit->process = (struct jit_process){pid, options, warnings};
    return jit;
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    for (size_t i = 0; i < jit->file_count; i++)
        jit_file_destroy(jit->files[i]);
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
    jit->files[jit->file_count] = jit_file_create(&jit->process, role, path, time);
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
    add_file(jit, ROLE_UNMAPPED_DUMP, format_string("/tmp/jit-%" PRId32 ".dump", jit->process.pid), 0);
    add_perf_map(jit, ROLE_MAP, jit->process.pid, 0);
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
    const char first = *path_name(path); /* this is asked of every mapping */
    return first == 'j' ? pid_of_dump(path) : isdigit((unsigned char)first) && pid_of_jvm_counters(path);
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

void jit_inherit(struct jit *jit, const struct jit *earlier)
{
    for (size_t i = 0; i < earlier->file_count; i++) {
        const struct jit_file *file = earlier->files[i];
        add_file(jit, file->role, copy_string(file->path), file->known_since);
    }
}

bool jit_locate(struct jit *jit, const struct code_query *query, uint64_t *offset)
{
    *offset = query->address & ~KNOWN_CODE;
    if (query->address & KNOWN_CODE)
        return false;
    add_usual_files(jit);
    const size_t count = jit->file_count;
    bool is_role_settled = false; /* the role before had its file, so no guess is needed */
    for (enum file_role role = 0; role < ROLE_COUNT; role++) {
        if (is_role_settled && (role == ROLE_UNMAPPED_DUMP || role == ROLE_INIT_MAP))
            continue;
        is_role_settled = false;
        for (size_t i = count; i-- > 0;) {
            struct jit_file *file = jit->files[i];
            if (file->role != role || file->known_since > MIN(query->time, query->forked_at))
                continue;
            const struct code_version *version = jit_file_locate(file, query);
            if (version) {
                *offset = KNOWN_CODE | (uint64_t)i << POSITION_BITS |
                          (version->position + query->address - version->address);
                return true;
            }
            is_role_settled |= file->host_path != NULL;
        }
    }
    return false;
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
    if (number >= jit->file_count)
        return false;
    located->file = jit->files[number];
    located->version = jit_file_at_position(located->file, position);
    if (!located->version)
        return false;
    located->offset_in_function = position - located->version->position;
    return true;
}

uint64_t jit_address_of(const struct jit *jit, uint64_t offset)
{
    struct located located;
    if (decode_offset(jit, offset, &located))
        return located.version->address + located.offset_in_function;
    /* A return address at a function's very end. */
    return decode_offset(jit, offset - 1, &located) ? located.version->address + located.version->size
                                                    : offset;
}

bool jit_find_function(struct jit *jit, uint64_t offset, struct jit_function *function)
{
    struct located located;
    if (!decode_offset(jit, offset, &located))
        return false;
    const struct code_version *version = located.version;
    *function = (struct jit_function){
        .name = version->name,
        .producer = jitdump_is_from_v8(&located.file->dump) ? PRODUCER_V8 : producer_of_name(version->name),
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

const char *jit_find_late_name(struct jit *jit, uint64_t offset, uint64_t *start)
{
    const struct code_query query = {.address = offset, .forked_at = UINT64_MAX};
    for (size_t i = 0; i < jit->file_count && !jit->process.options->recording_path; i++) {
        const struct code_version *version =
            jit->files[i]->role == ROLE_MAP ? jit_file_locate(jit->files[i], &query) : NULL;
        if (version) {
            *start = version->address;
            return version->name;
        }
    }
    return NULL;
}

void jit_warn_of_chains(const struct jit *jit)
{
    warnings_add(jit->process.warnings,
                 "with a perf map and --call-graph fp, a sample in an epilogue of JIT code "
                 "lacks its caller, and nothing marks it; --call-graph dwarf or a jitdump shows those");
}

const char *jit_missing_dump(const struct jit *jit)
{
    for (size_t i = 0; i < jit->file_count; i++) {
        const struct jit_file *file = jit->files[i];
        if (file->role == ROLE_MAPPED_DUMP && once_is_done(&file->loaded) && !file->host_path)
            return file->path;
    }
    return NULL;
}

void jit_list_files(struct jit *jit, used_file_visitor *visit, void *context)
{
    for (size_t i = 0; i < jit->file_count; i++) {
        const struct jit_file *file = jit->files[i];
        if (!once_is_done(&file->loaded) || !file->host_path)
            continue;
        const struct jit_file_query query = jit_file_query_of(file);
        char *name = jit_file_unique_name(&query);
        visit(context, file->host_path, name);
        free(name);
    }
}
