/* Runs a fuzz target without libFuzzer: on each file of a folder, and on seeded mutations of it. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "base/memory.h"
#include "support/random.h"

#include <dirent.h>
#include <stdio.h>

enum {
    MUTATIONS = 100,
};

static void run(struct span input, uint64_t seed)
{
    const size_t size = seed % 4 == 1 ? random_below(&seed, input.size) + 1 : input.size;
    uint8_t *exact = memcpy(allocate(size, 1), input.data, size); /* so that ASan sees any read past it */
    for (size_t changes = seed ? 1 + random_below(&seed, 4) : 0; changes; changes--)
        exact[random_below(&seed, size)] = (uint8_t)random_next(&seed);
    LLVMFuzzerTestOneInput(exact, size);
    free(exact);
}

int main(int argc, char **argv)
{
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    if (!folder) {
        fprintf(stderr, "usage: %s FOLDER-OF-INPUTS\n", argv[0]);
        return 2;
    }
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct buffer input = {0};
        if (file_read(argv[1], entry->d_name, SIZE_MAX, &input) && input.size) {
            fprintf(stderr, "%s\n", entry->d_name);
            for (uint64_t seed = 0; seed <= MUTATIONS; seed++)
                run(buffer_span(&input), seed);
            count++;
        }
        buffer_deinit(&input);
    }
    closedir(folder);
    return count == 0;
}
