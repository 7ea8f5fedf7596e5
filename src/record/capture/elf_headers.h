/* The little that the recorder reads of an ELF image of this machine's byte order: headers and notes. */
#pragma once

#include "base/build_id.h"

struct elf_headers {
    struct build_id build_id;
    uint64_t size; /* up to the end of the section table, which comes last; zero if there is none */
};

/* The image starts at `start`: zero in a file, its address in /proc/PID/mem. All zero if it is not ELF. */
struct elf_headers elf_headers_read(int descriptor, uint64_t start);
