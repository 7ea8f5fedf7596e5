#include "record/system/machine.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/shortage.h"

#include <dirent.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MAX_FILE_SIZE = 256 << 20, /* the maps of a process with a million mappings */
};

bool machine_read(struct buffer *contents, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    contents->size = 0;
    return file_read(NULL, path, MAX_FILE_SIZE, contents);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void machine_list_folder(name_list *names, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    DIR *folder = opendir(path);
    if (!folder) {
        shortage_check(path);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            array_push(names, copy_string(entry->d_name));
    closedir(folder);
    array_sort(names, compare_names);
}

void name_list_deinit(name_list *names)
{
    array_for_each (name, names)
        free(*name);
    array_deinit(names);
}

char *machine_find_mount(const char *type, const char *option)
{
    struct buffer contents = {0};
    machine_read(&contents, "/proc/self/mounts");
    char *found = NULL;
    for (struct span text = buffer_span(&contents), line; !found && lines_next(&text, &line);) {
        line_take_word(&line);
        const struct span folder = line_take_word(&line);
        if (!span_is(line_take_word(&line), type))
            continue;
        struct span options = line_take_word(&line);
        bool has_option = !option;
        do
            has_option = has_option || span_is(take_until(&options, ","), option);
        while (!has_option && take_prefix(&options, ","));
        if (has_option)
            found = copy_bytes(folder.data, folder.size);
    }
    buffer_deinit(&contents);
    return found;
}

int machine_setting(const char *name, int if_unknown)
{
    struct buffer text = {0};
    const bool is_known = machine_read(&text, "/proc/sys/kernel/%s", name) && text.size;
    const int value = is_known ? (int)strtol(buffer_string(&text), NULL, 10) : if_unknown;
    buffer_deinit(&text);
    return value;
}

void machine_list_cpus(const char *state, id_list *cpus)
{
    struct buffer contents = {0};
    machine_read(&contents, "/sys/devices/system/cpu/%s", state);
    struct span text = buffer_span(&contents), line;
    if (!lines_next(&text, &line) || !id_list_parse(line, true, cpus)) {
        cpus->count = 0;
        for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
            array_push(cpus, cpu);
    }
    buffer_deinit(&contents);
}

char *machine_name(void)
{
    struct utsname system = {0};
    uname(&system);
    if (strcmp(system.machine, "armv8l") == 0) /* a true 32-bit kernel says armv7l on any processor */
        return copy_string("aarch64");
    return copy_string(sizeof(void *) == 8 && strcmp(system.machine, "i686") == 0 ? "x86_64"
                                                                                  : system.machine);
}

bool machine_run_in_real_time(int priority, struct error *error)
{
    /* musl's sched_setscheduler() always fails. */
    return !priority ||
           syscall(SYS_sched_setscheduler, 0, SCHED_FIFO,
                   &(struct sched_param){.sched_priority = priority}) == 0 ||
           fail_errno(error, "cannot run at real-time priority %d (it takes root, or 'ulimit -r')", priority);
}

size_t machine_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}
