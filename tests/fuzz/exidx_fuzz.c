/* The input is loaded at address zero: four rows of .ARM.exidx, then .ARM.extab. */
#include "fuzz/fuzz.h"

#include "base/compiler.h"
#include "unwind/tables/exidx.h"

static struct span bytes_at(const void *input, uint64_t address)
{
    return span_from(*(const struct span *)input, address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span input = {data, size};
    const struct exidx_table table = {span_slice(input, 0, MIN(size, 32)), 0, bytes_at, &input};
    struct exidx_entry entry;
    struct rule rule;
    for (uint64_t address = 0x100; address <= 0x400; address += 0x100)
        if (exidx_find(&table, address, &entry))
            exidx_find_rule(&entry, architecture_of(ARCH_ARM), &rule);
    return 0;
}
