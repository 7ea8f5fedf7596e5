#include "archive/unpacked.h"

#include "base/memory.h"

struct unpacked *unpacked_create(const char *input, const struct search_options *search, struct error *error)
{
    (void)error;
    struct unpacked *unpacked = allocate(1, sizeof *unpacked);
    *unpacked = (struct unpacked){input, *search};
    return unpacked;
}

void unpacked_destroy(struct unpacked *unpacked)
{
    free(unpacked);
}
