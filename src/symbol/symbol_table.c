#include "symbol/symbol_table.h"

#include "base/sorted.h"

#include <ctype.h>

enum {
    MAX_ALIASES_COMPARED = 256, /* identical code folding can make thousands */
};

struct symbol_entry {
    uint64_t start;
    uint32_t size;
    uint32_t reach; /* how far past `start` this symbol or any before it extends */
    uint32_t name;
    uint16_t section;
    uint8_t source : 7, thumb_bit : 1;
    uint8_t type : 4, binding : 4;
};

static bool is_in_code(const struct elf_image *image, const struct elf_symbol *symbol)
{
    return symbol->section < image->section_count && image->sections[symbol->section].flags & SHF_EXECINSTR;
}

static bool names_code(const struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
    if (symbol->type != STT_NOTYPE)
        return elf_symbol_is_function(symbol);
    if (!is_in_code(symbols->image, symbol))
        return false;
    /* Not ARM's mapping symbols, the assembler's local labels, or annobin's marks. */
    const char first = elf_symbol_name(symbols, symbol->name)[0];
    return first && first != '$' && first != '.';
}

static void add_symbols(struct symbol_table *table, enum symbol_source source)
{
    const struct elf_symbols *symbols = &table->sources[source];
    array_reserve(&table->entries, table->entries.count + symbols->count);
    for (size_t i = 0; i < symbols->count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(symbols, i);
        if (!symbol.name || symbol.size > UINT32_MAX || !names_code(symbols, &symbol))
            continue;
        const uint64_t start = elf_symbol_start(symbols, &symbol);
        array_push(&table->entries, (struct symbol_entry){
                                        .start = start,
                                        .size = (uint32_t)symbol.size,
                                        .name = symbol.name,
                                        .section = symbol.section,
                                        .source = source & 0x7fU,
                                        .thumb_bit = symbol.value != start,
                                        .type = symbol.type & 0xfU,
                                        .binding = symbol.binding & 0xfU,
                                    });
    }
}

void symbol_table_init(struct symbol_table *table, const struct elf_image *image)
{
    *table = (struct symbol_table){.image = image};
    if (!image)
        return;
    table->sources[SYMBOLS_STATIC] = elf_symbols_of(image, SHT_SYMTAB);
    table->sources[SYMBOLS_DYNAMIC] = elf_symbols_of(image, SHT_DYNSYM);
    table->sources[SYMBOLS_MINI_DEBUG_INFO] = elf_symbols_of(elf_mini_debug_info(image), SHT_SYMTAB);
    for (enum symbol_source source = 0; source < SYMBOL_SOURCE_COUNT; source++)
        add_symbols(table, source);
    sort_by_key(table->entries.items, table->entries.count, sizeof *table->entries.items);

    uint64_t end = 0;
    array_for_each (entry, &table->entries) {
        end = MAX(end, MAX(entry->start, entry->start + entry->size));
        entry->reach = (uint32_t)(end - entry->start);
    }
}

void symbol_table_deinit(struct symbol_table *table)
{
    array_deinit(&table->entries);
}

static const char *name_of(const struct symbol_table *table, const struct symbol_entry *entry)
{
    return elf_symbol_name(&table->sources[entry->source], entry->name);
}

/* Lower is better. The name that programmers call is exported, and has no underscores in front. */
static uint64_t alias_cost(const struct symbol_entry *entry, const char *name, uint8_t wanted_type)
{
    const char *version = strchr(name, '@');
    const bool is_old_version = version && version[1] != '@';
    uint64_t cost = !*name;
    cost = cost << 1 | (entry->type != wanted_type);
    cost = cost << 1 | (entry->binding == STB_LOCAL);
    cost = cost << 1 | is_old_version;
    cost = cost << 2 | MIN(strspn(name, "_"), 2); /* or glibc's "__GI____f" would beat "___f" */
    cost = cost << 1 | (entry->binding == STB_WEAK);
    return cost << 32 | (uint32_t)strcspn(name, "@");
}

/* Among the entries up to `last` that start where it does, and are at least `min_size` long. */
static bool choose_alias(const struct symbol_table *table, size_t last, uint64_t min_size,
                         uint8_t wanted_type, struct named_address *found)
{
    const struct symbol_entry *entries = table->entries.items;
    const char *best = "";
    uint64_t best_cost = UINT64_MAX;
    for (size_t back = 0; back <= MIN(last, MAX_ALIASES_COMPARED); back++) {
        const struct symbol_entry *entry = &entries[last - back];
        if (entry->start != entries[last].start)
            break;
        if (entry->size < min_size)
            continue;
        const char *name = name_of(table, entry);
        const uint64_t cost = alias_cost(entry, name, wanted_type);
        if (cost < best_cost || (cost == best_cost && strcmp(name, best) < 0)) {
            best = name;
            best_cost = cost;
        }
    }
    *found = (struct named_address){{(const uint8_t *)best, strcspn(best, "@")}, entries[last].start};
    return found->name.size > 0;
}

static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
    return count_up_to_key(table->entries.items, table->entries.count, sizeof *table->entries.items, address);
}

/* The last entry of the innermost symbol whose size covers `address`, or null. */
static const struct symbol_entry *find_covering(const struct symbol_table *table, uint64_t address)
{
    for (size_t i = count_up_to(table, address); i-- > 0;) {
        const struct symbol_entry *entry = &table->entries.items[i];
        const uint64_t distance = address - entry->start;
        if (distance >= entry->reach)
            break;
        if (distance < entry->size)
            return entry;
    }
    return NULL;
}

bool symbol_table_find_sized(const struct symbol_table *table, uint64_t address, struct named_address *found)
{
    const struct symbol_entry *entry = find_covering(table, address);
    return entry && choose_alias(table, (size_t)(entry - table->entries.items), address - entry->start + 1,
                                 STT_FUNC, found);
}

static const struct symbol_entry *previous_alias(const struct symbol_table *table,
                                                 const struct symbol_entry *entry)
{
    return entry > table->entries.items && entry[-1].start == entry->start ? entry - 1 : NULL;
}

struct range symbol_table_alike(const struct symbol_table *table, uint64_t address)
{
    const size_t count = count_up_to(table, address);
    const uint64_t next = count < table->entries.count ? table->entries.items[count].start : UINT64_MAX;
    if (!count)
        return (struct range){0, next};
    const struct symbol_entry *last = &table->entries.items[count - 1];
    if (address - last->start >= last->reach)
        return last->reach ? (struct range){last->start + last->reach, next} : (struct range){0};
    uint32_t size = UINT32_MAX;
    const struct symbol_entry *entry = last;
    for (size_t i = 0; entry && i <= MAX_ALIASES_COMPARED; i++, entry = previous_alias(table, entry))
        size = MIN(size, entry->size);
    return (struct range){last->start, last->start + MIN(size, next - last->start)};
}

bool symbol_table_find_alias(const struct symbol_table *table, uint64_t address, const char *name,
                             struct named_address *found)
{
    const size_t size = strlen(name);
    for (const struct symbol_entry *entry = find_covering(table, address); entry;
         entry = previous_alias(table, entry)) {
        const char *alias = name_of(table, entry);
        if (size && strncmp(alias, name, size) == 0 && strchr(".@", alias[size])) {
            *found = (struct named_address){{(const uint8_t *)alias, strcspn(alias, "@")}, entry->start};
            return true;
        }
    }
    return false;
}

/* A C++ constructor has the symbols C1 and C2, and a destructor D1 and D2. */
static bool are_one_function(const char *a, const char *b)
{
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    return a[same] == b[same] ||
           (same > 2 && a[1] == 'Z' && strchr("CD", a[same - 1]) && isdigit((unsigned char)a[same]) &&
            isdigit((unsigned char)b[same]) && strcmp(a + same + 1, b + same + 1) == 0);
}

enum aliasing symbol_table_aliasing(const struct symbol_table *table, uint64_t address)
{
    enum aliasing aliasing = ALIASING_NONE;
    uint64_t best_standing = UINT64_MAX;
    const char *best = NULL;
    const struct symbol_entry *entry = find_covering(table, address);
    for (size_t i = 0; entry && i < MAX_ALIASES_COMPARED; i++, entry = previous_alias(table, entry)) {
        const char *name = name_of(table, entry);
        if (!entry->size || (best && are_one_function(name, best)))
            continue;
        const uint64_t standing = alias_cost(entry, name, STT_FUNC) >> 32;
        const bool may_be_merged = entry->binding == STB_LOCAL || strncmp(name, "_Z", 2) == 0;
        if (best && (standing <= best_standing || !aliasing))
            aliasing = standing == best_standing && may_be_merged ? ALIASING_PEERS : ALIASING_UNEQUAL;
        if (standing < best_standing) {
            best = name;
            best_standing = standing;
        }
    }
    return aliasing;
}

bool symbol_table_find_label(const struct symbol_table *table, uint64_t address, struct label *found)
{
    const size_t count = count_up_to(table, address);
    const struct symbol_entry *entry = count ? &table->entries.items[count - 1] : NULL;
    if (!entry || entry->reach) /* it is sized, or part of a sized function that ends before `address` */
        return false;
    const struct elf_image *image = table->sources[entry->source].image;
    if (entry->section >= image->section_count)
        return false;
    const struct elf_section *section = &image->sections[entry->section];
    if (entry->start < section->address || address - section->address >= section->size)
        return false;
    const uint64_t next = count < table->entries.count ? entry[1].start : UINT64_MAX;
    found->value = entry->start | entry->thumb_bit;
    found->room = MIN(next - entry->start, section->size - (entry->start - section->address));
    return choose_alias(table, count - 1, 0, STT_FUNC, &found->symbol);
}

bool symbol_table_find_indirect(const struct symbol_table *table, uint64_t address,
                                struct named_address *found)
{
    const size_t count = count_up_to(table, address);
    return count && table->entries.items[count - 1].start == address &&
           choose_alias(table, count - 1, 0, STT_GNU_IFUNC, found);
}
