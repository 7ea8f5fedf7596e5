#include "record/capture/kernel_modules.h"

#include "base/lines.h"
#include "base/sorted.h"
#include "record/system/machine.h"

/* A line of /proc/modules: name, size, users, dependents, state, address. */
static bool parse_module(struct span line, struct kernel_module *module)
{
    *module = (struct kernel_module){0};
    const struct span name = line_take_word(&line);
    struct span size = line_take_word(&line);
    for (int column = 0; column < 3; column++)
        line_take_word(&line);
    memcpy(module->name, name.data, MIN(name.size, sizeof module->name - 1));
    return take_decimal(&size, &module->size) && word_to_hex(line_take_word(&line), &module->start) &&
           module->start;
}

module_list kernel_modules_read(void)
{
    module_list modules = {0};
    struct buffer contents = {0};
    machine_read(&contents, "/proc/modules");
    for (struct span text = buffer_span(&contents), line; lines_next(&text, &line);) {
        struct kernel_module module;
        if (parse_module(line, &module))
            array_push(&modules, module);
    }
    buffer_deinit(&contents);
    sort_by_key(modules.items, modules.count, sizeof *modules.items);
    /* Since Linux 6.4 the size counts data that lies elsewhere. */
    for (size_t i = 1; i < modules.count; i++)
        modules.items[i - 1].size =
            MIN(modules.items[i - 1].size, modules.items[i].start - modules.items[i - 1].start);
    return modules;
}

const struct kernel_module *kernel_modules_find(const module_list *modules, uint64_t address)
{
    const size_t end = count_up_to_key(modules->items, modules->count, sizeof *modules->items, address);
    const struct kernel_module *module = end ? &modules->items[end - 1] : NULL;
    return module && address - module->start < module->size ? module : NULL;
}
