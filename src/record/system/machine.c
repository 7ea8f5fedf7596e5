#include "record/system/machine.h"

#include "base/file.h"
#include "base/lines.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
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

uint64_t machine_nanoseconds(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

size_t machine_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}
