#include "record/waits/look.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LINE_SIZE = 512,          /* all of `syscall`, and of `stat` as far as the times */
    FIELDS_BEFORE_TIMES = 11, /* in `stat`, after the name */
};

/* How many bytes there were; zero, with errno set, on failure. */
static size_t read_entry(uint32_t pid, uint32_t tid, const char *name, uint64_t offset, void *bytes,
                         size_t size)
{
    char path[sizeof "/proc/4294967295/task/4294967295/syscall"];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", pid, tid, name);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    const ssize_t count = pread(descriptor, bytes, size, (off_t)offset);
    const int cause = count ? errno : 0;
    close(descriptor);
    errno = cause;
    return count > 0 ? (size_t)count : 0;
}

/* The fields after the name, each behind a space. Null if the thread is gone. */
static char *read_stat(uint32_t pid, uint32_t tid, char line[LINE_SIZE])
{
    line[read_entry(pid, tid, "stat", 0, line, LINE_SIZE - 1)] = 0;
    char *name_end = strrchr(line, ')');
    return name_end && name_end[1] ? name_end + 1 : NULL;
}

static enum look_result by_state(uint32_t pid, uint32_t tid, enum look_result if_blocked)
{
    char line[LINE_SIZE];
    const char *fields = read_stat(pid, tid, line);
    if (!fields || strchr("ZX", fields[1]))
        return LOOK_GONE;
    return fields[1] == 'R' ? LOOK_NOT_BLOCKED : if_blocked;
}

uint64_t look_at_running_time(uint32_t pid, uint32_t tid)
{
    char line[LINE_SIZE];
    char *field = read_stat(pid, tid, line);
    for (int i = 0; field && i < FIELDS_BEFORE_TIMES; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;
    const uint64_t in_user_space = strtoull(field, &field, 10);
    return in_user_space + strtoull(field, NULL, 10);
}

/* Removes it from the line. */
static uint64_t take_last_number(char *line)
{
    char *space = strrchr(line, ' ');
    if (!space)
        return 0;
    *space = 0;
    return strtoull(space + 1, NULL, 16);
}

static bool runs_32_bit_program(uint32_t pid, uint32_t tid)
{
    uint8_t class = ELFCLASS32;
    read_entry(pid, tid, "exe", EI_CLASS, &class, sizeof class);
    return class != ELFCLASS64;
}

enum look_result look_at_thread(uint32_t pid, uint32_t tid, size_t stack_size, struct look *look)
{
    char line[LINE_SIZE] = {0};
    look->stack.size = 0;
    look->sp = look->pc = 0;
    if (!read_entry(pid, tid, "syscall", 0, line, sizeof line - 1))
        return by_state(pid, tid, errno == EACCES || errno == EPERM ? LOOK_REFUSED : LOOK_SAW_NO_STACK);
    if (line[0] == 'r') /* "running" */
        return LOOK_NOT_BLOCKED;
    look->pc = take_last_number(line);
    look->sp = take_last_number(line);
    if (look->pc && look->sp)
        look->stack.size =
            read_entry(pid, tid, "mem", look->sp, buffer_extend(&look->stack, stack_size), stack_size);
    if (!look->stack.size)
        return by_state(pid, tid, LOOK_SAW_NO_STACK);
    look->is_32_bit = (look->sp | look->pc) <= UINT32_MAX && runs_32_bit_program(pid, tid);
    return LOOK_SAW_STACK;
}
