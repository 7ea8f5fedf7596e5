#include "base/task_ids.h"

#include "base/file.h"
#include "base/lines.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_STATUS_SIZE = 1 << 20,
};

/* The number at the end of a line of the task's status, if that line has at least `least` of them. */
static int last_status_number(int tid, const char *label, size_t least)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    struct buffer status = {0};
    file_read(NULL, path, MAX_STATUS_SIZE, &status);
    long number = 0;
    size_t count = 0;
    for (struct span text = span_of_string(buffer_string(&status)), line; lines_next(&text, &line);) {
        if (!span_equals(line_take_word(&line), span_of_string(label)))
            continue;
        for (count = 0; line.size; count++)
            number = strtol((const char *)line_take_word(&line).data, NULL, 10);
    }
    buffer_deinit(&status);
    return count >= least ? (int)number : 0;
}

int task_process(int tid)
{
    return last_status_number(tid, "Tgid:", 1);
}

int task_inner_pid(int pid)
{
    return last_status_number(pid, "NSpid:", 2);
}
