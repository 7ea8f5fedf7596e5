/* The input is a Go program. Its table is searched for, read, and used to find rules. */
#include "fuzz/fuzz.h"

#include "support/bare_module.h"
#include "symbol/go_chain.h"
#include "unwind/sites/site_cache.h"
#include "unwind/tables/pclntab.h"

#include <stdlib.h>

enum {
    FIRST_OFFSET = 0x100, /* where tests/go/tables.py puts the code */
    LAST_OFFSET = 0x140,
};

static void look_up(const struct pclntab *table, uint64_t address)
{
    struct go_function function;
    if (pclntab_find(table, address, &function) &&
        (address < function.start || strlen(pclntab_name(table, &function)) > table->image->file.size))
        abort();
    struct source_chain chain = {0};
    go_chain_find(table, &(struct symbol_options){.inline_frames = true, .lines = true}, address, &chain);
    array_deinit(&chain.frames);
}

static void examine(struct bare_module *bare, const struct pclntab *table)
{
    struct site_cache *cache = allocate(1, sizeof *cache);
    const struct task task = bare_module_task(bare);
    struct site_scope scope;
    site_scope_init(&scope, cache, &task);
    for (uint64_t offset = FIRST_OFFSET, address; offset < LAST_OFFSET; offset += table->quantum) {
        if (!elf_offset_to_address(bare->image, offset, &address))
            continue;
        look_up(table, address);
        for (int is_calling = 0; is_calling < 2; is_calling++) {
            struct site *site = site_at(&scope, offset, is_calling);
            if (site)
                site_record_state(cache, site);
        }
    }
    site_cache_deinit(cache);
    free(cache);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct elf_image *image = elf_image_create("input", (struct span){data, size}, NULL, &error);
    if (!image)
        return 0;
    struct bare_module bare;
    bare_module_init(&bare, image);
    const struct pclntab *table = module_pclntab(&bare.module);
    if (table)
        examine(&bare, table);
    module_deinit(&bare.module);
    elf_image_destroy(image);
    return 0;
}
