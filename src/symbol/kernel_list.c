#include "symbol/kernel_list.h"

#include "base/sorted.h"
#include "kernel/kallsyms.h"
#include "kernel/layout.h"

enum {
    MAX_NAME_SIZE = 4096, /* the kernel allows 512 */
    MAX_ALIASES_COMPARED = 64,
    MODULE_ALIGNMENT = 4096,
    TYPICAL_LINE_SIZE = 36,
};

struct kernel_entry {
    uint64_t address;
    const uint8_t *name;
    uint32_t module; /* its number plus one; zero for the kernel itself */
    uint16_t name_size;
    char type;
};

static bool is_code(char type)
{
    return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

static uint32_t note_module(struct kernel_list *list, const struct kallsyms_line *line)
{
    const uint32_t number = intern(&list->modules, line->module.data, line->module.size);
    if (number == list->module_starts.count)
        array_push(&list->module_starts, UINT64_MAX);
    uint64_t *start = &list->module_starts.items[number];
    if (is_code(line->type))
        *start = MIN(*start, line->address & ~(uint64_t)(MODULE_ALIGNMENT - 1));
    return number + 1;
}

/* Data symbols are kept too: they end the function before them. */
void kernel_list_add(struct kernel_list *list, struct span text)
{
    array_reserve(&list->entries, list->entries.count + text.size / TYPICAL_LINE_SIZE);
    for (struct kallsyms_line line; kallsyms_next(&text, &line);) {
        const bool is_mark = line.name.data[0] == '$' ||
                             (line.name.data[0] == '.' && span_starts_with(line.name, span_of_string(".L")));
        if (!line.address || line.type == 'a' || line.type == 'A' || is_mark ||
            line.name.size > MAX_NAME_SIZE)
            continue;
        if (!line.module.size)
            list->last_own_address = MAX(list->last_own_address, line.address);
        const size_t count = list->entries.count;
        list->is_unsorted |= count && line.address < list->entries.items[count - 1].address;
        array_push(&list->entries, (struct kernel_entry){
                                       .address = line.address,
                                       .name = line.name.data,
                                       .module = line.module.size ? note_module(list, &line) : 0,
                                       .name_size = (uint16_t)line.name.size,
                                       .type = line.type,
                                   });
    }
}

void kernel_list_deinit(struct kernel_list *list)
{
    array_deinit(&list->entries);
    array_deinit(&list->module_starts);
    interner_deinit(&list->modules);
}

static struct span name_of(const struct kernel_entry *entry)
{
    return (struct span){entry->name, entry->name_size};
}

static bool is_named(const struct kernel_entry *entry, const char *name)
{
    return !entry->module && span_equals(name_of(entry), span_of_string(name));
}

/* The entries that share the last address at or before `address`. */
static const struct kernel_entry *aliases_before(struct kernel_list *list, uint64_t address, size_t *count)
{
    struct kernel_entry *entries = list->entries.items;
    if (list->is_unsorted)
        sort_by_key(entries, list->entries.count, sizeof *entries);
    list->is_unsorted = false;
    const size_t end = count_up_to_key(entries, list->entries.count, sizeof *entries, address);
    *count = 0;
    while (*count < MIN(end, MAX_ALIASES_COMPARED) &&
           entries[end - *count - 1].address == entries[end - 1].address)
        ++*count;
    return *count ? &entries[end - *count] : NULL;
}

/* Such as __idmap_text_end: what follows it has no symbol. */
static bool is_section_end(const struct kernel_entry *entry)
{
    const struct span name = name_of(entry), mark = span_of_string("_text_end");
    return !entry->module && name.data[0] == '_' && span_equals(span_from(name, name.size - mark.size), mark);
}

/* Higher is better: a function before the linker's marks around it, then a global name, then a plain one. */
static unsigned alias_merit(const struct kernel_entry *entry)
{
    unsigned underscores = 0;
    while (underscores < MIN(entry->name_size, 7U) && entry->name[underscores] == '_')
        underscores++;
    const struct span name = name_of(entry);
    const bool is_mark = is_named(entry, "_text") || is_named(entry, "_stext") ||
                         is_named(entry, "_sinittext") || memmem(name.data, name.size, "_text_start", 11) ||
                         is_section_end(entry);
    return (is_mark ? 0U : 32U) + (entry->type == 'T' ? 16U : entry->type == 't' ? 8U : 0U) + 7 - underscores;
}

bool kernel_list_find(struct kernel_list *list, uint64_t address, struct kernel_function *function)
{
    size_t count;
    const struct kernel_entry *aliases = aliases_before(list, address, &count), *best = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!aliases[i].module && is_kernel_end_mark(name_of(&aliases[i])))
            return false;
        if (is_code(aliases[i].type) && (!best || alias_merit(&aliases[i]) >= alias_merit(best)))
            best = &aliases[i];
    }
    if (!best || is_section_end(best))
        return false;
    *function = (struct kernel_function){.name = name_of(best), .start = best->address};
    if (best->module)
        function->module = list->modules.keys.items[best->module - 1];
    return true;
}

bool kernel_list_module_start(const struct kernel_list *list, struct span module, uint64_t *start)
{
    uint32_t number;
    if (!interner_find(&list->modules, module.data, module.size, &number))
        return false;
    *start = list->module_starts.items[number];
    return *start != UINT64_MAX;
}
