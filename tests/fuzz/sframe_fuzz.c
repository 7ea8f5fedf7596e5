/* The input is an .sframe section at address zero. */
#include "fuzz/fuzz.h"

#include "unwind/tables/sframe.h"

static void look_up_all(const struct architecture *architecture, struct span bytes)
{
    struct sframe_table table;
    struct sframe_function function;
    struct rule rule;
    sframe_table_init(&table, architecture, bytes, 0);
    for (uint64_t address = 0x100; address < 0x180; address += 7)
        if (sframe_find(&table, address, &function))
            sframe_find_rule(&table, &function, address, &rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    look_up_all(architecture_of(ARCH_X86_64), (struct span){data, size});
    look_up_all(architecture_of(ARCH_ARM64), (struct span){data, size});
    return 0;
}
