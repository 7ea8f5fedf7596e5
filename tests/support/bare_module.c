#include "support/bare_module.h"

static const struct elf_image *code(struct module *module)
{
    return ((const struct bare_module *)module)->image;
}

static const struct elf_image *no_debug_file(struct module *module)
{
    (void)module;
    return NULL;
}

void bare_module_init(struct bare_module *bare, const struct elf_image *image)
{
    static const struct module_source source = {.code = code, .debug_file = no_debug_file};
    *bare = (struct bare_module){{.source = &source, .kind = MODULE_FILE}, image};
}

static bool find_code(const void *context, uint64_t address, struct code_place *place)
{
    struct bare_module *bare = (struct bare_module *)context;
    *place = (struct code_place){&bare->module, address};
    return address < bare->image->file.size;
}

struct task bare_module_task(struct bare_module *bare)
{
    return (struct task){architecture_of_image(bare->image), .map = {find_code, bare, .version = 1}};
}
