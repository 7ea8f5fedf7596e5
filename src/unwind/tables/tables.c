#include "unwind/tables/tables.h"

bool tables_find(struct module *module, uint64_t address, struct table_entry *entry, struct rule *rule)
{
    const struct architecture *architecture = architecture_of_image(module_headers(module));
    for (size_t i = 0; architecture && i < MAX_TABLE_FORMATS && architecture->tables[i]; i++) {
        const struct table_format *format = architecture->tables[i];
        struct table_index *table = &module->tables[i];
        if (once_begin(&table->once)) {
            table->index = format->index_create(module, architecture);
            table->destroy = format->index_destroy;
            once_end(&table->once);
        }
        if (table->index && format->find(table->index, architecture, address, entry, rule))
            return true;
    }
    return false;
}
