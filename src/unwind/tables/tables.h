/* All unwind tables of a module behind one question. Any thread may ask; each table is indexed on first need.
 */
#pragma once

#include "unwind/tables/format.h"

/* `rule` may be null. */
bool tables_find(struct module *module, uint64_t address, struct table_entry *entry, struct rule *rule);
/* What the format's index_create() has made of the module, or null. */
const void *tables_index(struct module *module, const struct table_format *format);
