/* Cuts a recording shorter byte by byte, and prints for each size how many samples it gives, or the error. */
#include "perfdata/reader.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_outcome(const char *path)
{
    struct error error;
    struct reader *reader = reader_open(&(struct reader_options){.path = path, .name = path}, &error);
    struct record record;
    struct sample sample;
    size_t count = 0;
    enum read_result result = READ_FAILED;
    while (reader && (result = reader_next(reader, &record, &sample, &error)) == READ_RECORD)
        count += record.type == PERF_RECORD_SAMPLE;
    if (result == READ_END)
        printf("%zu\n", count);
    else
        puts(error.message);
    reader_close(reader);
}

int main(int argc, char **argv)
{
    struct stat status;
    if (argc != 2 || stat(argv[1], &status) != 0)
        return 2;
    for (off_t size = status.st_size; size >= 0; size--) {
        if (truncate(argv[1], size) != 0)
            return 1;
        print_outcome(argv[1]);
    }
    return 0;
}
