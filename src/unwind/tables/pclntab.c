#include "unwind/tables/pclntab.h"

#include "unwind/tables/tables.h"

void rule_init_from_frame_size(struct rule *rule, const struct architecture *architecture, int32_t size)
{
    rule_init(rule, architecture, SOURCE_PCLNTAB);
    if (!size)
        return;
    rule->cfa.offset += size;
    if (has_link_register(architecture))
        rule->return_address = location_memory(architecture->sp, 0);
    /* Go's functions save no register for their callers, but for the frame pointer. */
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (register_in(architecture->callee_saved, number))
            rule->registers[number] = (struct location){.kind = LOCATION_UNDEFINED};
}

static void *index_create(struct module *module, const struct architecture *architecture)
{
    (void)architecture;
    struct pclntab table;
    if (!pclntab_init(&table, module_code(module)))
        return NULL;
    struct pclntab *kept = allocate(1, sizeof *kept);
    *kept = table;
    return kept;
}

static void index_destroy(void *index)
{
    pclntab_deinit(index);
    free(index);
}

static bool find(const void *index, const struct architecture *architecture, uint64_t address,
                 struct table_entry *entry, struct rule *rule)
{
    struct go_function function;
    int32_t size;
    if (!pclntab_find(index, address, &function) || !pclntab_frame_size(index, &function, address, &size) ||
        size < 0 || size > MAX_GO_FRAME_SIZE)
        return false;
    *entry = (struct table_entry){function.start, function.end, .is_one_function = true};
    if (rule) {
        rule_init_from_frame_size(rule, architecture, size);
        rule_finish(rule, architecture);
    }
    return true;
}

const struct table_format pclntab_format = {index_create, index_destroy, find};

const struct pclntab *module_pclntab(struct module *module)
{
    return tables_index(module, &pclntab_format);
}
