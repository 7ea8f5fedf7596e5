/* The input is the text of a kallsyms file. Each address in it is looked up again. */
#include "fuzz/fuzz.h"

#include "base/lines.h"
#include "locate/kallsyms_file.h"
#include "symbol/kernel_list.h"

enum {
    MAX_LOOKUPS = 64,
};

static void look_up(struct kernel_list *list, const struct kallsyms_line *line)
{
    struct kernel_function function;
    uint64_t address;
    if (kernel_list_find(list, line->address + 1, &function) &&
        (!function.name.size || function.start > line->address + 1))
        abort();
    if (line->module.size)
        kernel_list_module_start(list, line->module, &address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer normal = {0};
    buffer_append(&normal, data, size);
    lines_normalize(&normal);
    struct kernel_list list = {0};
    kernel_list_add(&list, (struct span){data, size});
    kernel_list_add(&list, buffer_span(&normal));

    struct span text = buffer_span(&normal);
    struct kallsyms_line line;
    for (size_t count = 0; count < MAX_LOOKUPS && kallsyms_next(&text, &line); count++)
        look_up(&list, &line);
    kernel_list_deinit(&list);
    buffer_deinit(&normal);
    return 0;
}
