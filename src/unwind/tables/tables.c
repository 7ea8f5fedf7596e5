#include "unwind/tables/tables.h"

static const void *index_of(struct module *module, const struct architecture *architecture, size_t number)
{
    struct table_index *table = &module->tables[number];
    if (once_begin(&table->once)) {
        table->index = architecture->tables[number]->index_create(module, architecture);
        table->destroy = architecture->tables[number]->index_destroy;
        once_end(&table->once);
    }
    return table->index;
}

const void *tables_index(struct module *module, const struct table_format *format)
{
    const struct architecture *architecture = architecture_of_image(module_headers(module));
    for (size_t i = 0; architecture && i < MAX_TABLE_FORMATS; i++)
        if (architecture->tables[i] == format)
            return index_of(module, architecture, i);
    return NULL;
}

bool tables_find(struct module *module, uint64_t address, struct table_entry *entry, struct rule *rule)
{
    const struct architecture *architecture = architecture_of_image(module_headers(module));
    bool is_first = true;
    for (size_t i = 0; architecture && i < MAX_TABLE_FORMATS && architecture->tables[i]; i++) {
        const struct table_format *format = architecture->tables[i];
        const void *index = index_of(module, architecture, i);
        if (index && format->find(index, architecture, address, entry, rule)) {
            if (!is_first) /* an earlier table may have the next address */
                entry->alike = (struct range){0};
            return true;
        }
        is_first &= !index;
    }
    return false;
}
