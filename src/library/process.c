#include "library/process.h"

#include "base/file.h"
#include "base/lines.h"
#include "process/mapping_kind.h"
#include "process/proc_maps.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

enum {
    MAX_MAPS_SIZE = 256 << 20,
};

/* The linker's name for the header of the file that holds this code. uname() would name the kernel's
 * architecture, which a 32-bit program need not have. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static bool open_binaries(struct unspool *session)
{
    struct binary_set *binaries = binary_set_create(&session->search, session->warnings, &session->error);
    struct utsname host;
    /* Without a sysroot the processes are this machine's, and so is their vDSO. */
    if (binaries && !session->search.sysroot_count && uname(&host) == 0)
        binary_set_describe_target(
            binaries, &(struct target){.hostname = host.nodename, .kernel_release = host.release});
    catalog_init(&session->catalog, session, binaries);
    return binaries != NULL;
}

static enum unspool_status create(struct unspool *session, const char *arch, int32_t pid,
                                  struct unspool_process **result)
{
    const struct architecture *architecture =
        architecture_of(arch ? arch_from_name(arch) : arch_from_elf_machine(own_header.e_machine));
    if (!architecture)
        return refuse(session, "cannot unwind code for %s", arch ? arch : "this machine");
    if (pid < 0)
        return refuse(session, "%" PRId32 " is no pid: give zero if there is none", pid);
    if (!session->catalog.binaries && !open_binaries(session))
        return UNSPOOL_BAD_INPUT;
    struct unspool_process *process = allocate(1, sizeof *process);
    *process = (struct unspool_process){.session = session, .architecture = architecture, .pid = pid};
    LIST_INSERT_HEAD(&session->processes, process, link);
    *result = process;
    return UNSPOOL_OK;
}

enum unspool_status unspool_process_create(struct unspool *session, const char *arch, int32_t pid,
                                           struct unspool_process **process)
{
    *process = NULL;
    RETURN_FROM_SESSION(session, create(session, arch, pid, process));
}

static enum unspool_status destroy(struct unspool_process *process)
{
    LIST_REMOVE(process, link);
    address_space_release(process->space);
    free(process);
    return UNSPOOL_OK;
}

static enum unspool_status destroy_in_session(struct unspool_process *process)
{
    RETURN_FROM_SESSION(process->session, destroy(process));
}

void unspool_process_destroy(struct unspool_process *process)
{
    if (process)
        destroy_in_session(process);
}

static struct binary *anonymous_binary(struct unspool_process *process)
{
    struct binary_set *binaries = process->session->catalog.binaries;
    if (!process->anonymous)
        process->anonymous = binary_set_intern(binaries, &(struct binary_identity){
                                                             .kind = BINARY_ANONYMOUS,
                                                             .path = "//anon",
                                                             .pid = process->pid,
                                                             .generation = binary_set_count(binaries),
                                                         });
    return process->anonymous;
}

static void add_code(struct unspool_process *process, const struct mmap_record *code)
{
    struct binary_identity identity;
    identify_user_mapping(code, &identity);
    struct mapping mapping = {.start = code->start, .end = code->end, .is_executable = true};
    if (identity.kind == BINARY_ANONYMOUS) {
        mapping.binary = anonymous_binary(process);
        mapping.offset = code->start;
    } else {
        mapping.binary = binary_set_intern(process->session->catalog.binaries, &identity);
        mapping.offset = identity.kind == BINARY_FILE ? code->offset : 0;
    }
    address_space_map(&process->space, &mapping);
    process->end = address_space_end(process->space);
}

static enum unspool_status map(struct unspool_process *process, const struct unspool_mapping *given)
{
    struct unspool *session = process->session;
    struct unspool_mapping mapping;
    if (!copy_sized(&mapping, sizeof mapping, given, "unspool_mapping", &session->error))
        return UNSPOOL_BAD_ARGUMENT;
    if (mapping.start >= mapping.end)
        return refuse(session, "a mapping from %#" PRIx64 " to %#" PRIx64 " is empty", mapping.start,
                      mapping.end);
    if (mapping.build_id_size > (mapping.build_id ? BUILD_ID_MAX_SIZE : 0))
        return refuse(session, "a build-id of %zu bytes is null, or longer than %d", mapping.build_id_size,
                      BUILD_ID_MAX_SIZE);
    add_code(process,
             &(struct mmap_record){
                 .pid = process->pid,
                 .start = mapping.start,
                 .end = mapping.end,
                 .offset = mapping.offset,
                 .inode = mapping.inode,
                 .build_id = build_id_from_bytes((struct span){mapping.build_id, mapping.build_id_size}),
                 .path = mapping.path ? mapping.path : "//anon",
             });
    return UNSPOOL_OK;
}

enum unspool_status unspool_process_map(struct unspool_process *process,
                                        const struct unspool_mapping *mapping)
{
    RETURN_FROM_SESSION(process->session, map(process, mapping));
}

static enum unspool_status unmap(struct unspool_process *process, uint64_t start, uint64_t end)
{
    if (start > end)
        return refuse(process->session, "%#" PRIx64 " to %#" PRIx64 " is no range", start, end);
    address_space_unmap(&process->space, start, end);
    process->end = address_space_end(process->space);
    return UNSPOOL_OK;
}

enum unspool_status unspool_process_unmap(struct unspool_process *process, uint64_t start, uint64_t end)
{
    RETURN_FROM_SESSION(process->session, unmap(process, start, end));
}

/* False, with nothing changed, if the text has no mapping. */
static bool take_maps(struct unspool_process *process, struct span text)
{
    struct task_mapping listed;
    if (!task_mapping_take(&text, &listed))
        return false;
    unmap(process, 0, UINT64_MAX);
    do {
        if (!(listed.protection & PROT_EXEC))
            continue;
        char *path = copy_bytes(listed.path.data, listed.path.size);
        add_code(process, &(struct mmap_record){
                              .pid = process->pid,
                              .start = listed.start,
                              .end = listed.start + listed.size,
                              .offset = listed.offset,
                              .device_major = listed.device_major,
                              .device_minor = listed.device_minor,
                              .inode = listed.inode,
                              .path = path,
                          });
        free(path);
    } while (task_mapping_take(&text, &listed));
    return true;
}

static enum unspool_status read_maps(struct unspool_process *process, const char *path)
{
    struct unspool *session = process->session;
    if (!path && !process->pid)
        return refuse(session, "a process without a pid needs the path of its maps");
    char own_path[32];
    snprintf(own_path, sizeof own_path, "/proc/%" PRId32 "/maps", process->pid);
    path = path ? path : own_path;
    struct buffer text = {0};
    bool ok =
        file_read(NULL, path, MAX_MAPS_SIZE, &text) || fail_errno(&session->error, "cannot read %s", path);
    if (ok) {
        lines_normalize(&text);
        ok = take_maps(process, buffer_span(&text)) || fail(&session->error, "%s lists no mappings", path);
    }
    buffer_deinit(&text);
    return ok ? UNSPOOL_OK : UNSPOOL_BAD_INPUT;
}

enum unspool_status unspool_process_read_maps(struct unspool_process *process, const char *path)
{
    RETURN_FROM_SESSION(process->session, read_maps(process, path));
}
