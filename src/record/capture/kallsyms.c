#include "record/capture/kallsyms.h"

#include "base/lines.h"
#include "base/sorted.h"

#include <stdio.h>

enum {
    READ_SIZE = 64 << 10,
    MAX_LINE_SIZE = 1024, /* names have up to 512 bytes */
};

static void append_line(struct buffer *lines, uint64_t address, struct span text)
{
    buffer_append_number(lines, address, 16, address > UINT32_MAX ? 16 : 8, '0');
    buffer_append_char(lines, ' ');
    buffer_append(lines, text.data, text.size);
    buffer_append_char(lines, '\n');
}

/* Not ARM's mapping symbols, local labels, or the padding ahead of each function. */
static bool is_function(struct span type, struct span name)
{
    return type.size == 1 && ((type.data[0] | 0x20) == 't' || (type.data[0] | 0x20) == 'w') && name.size &&
           name.data[0] != '$' && !span_starts_with(name, span_of_string(".L")) &&
           !span_starts_with(name, span_of_string("__pfx_"));
}

static bool note_bound(struct kallsyms *table, uint64_t address, struct span name)
{
    if (span_equals(name, span_of_string("_etext"))) {
        table->end = address;
        return true;
    }
    const bool is_text = span_equals(name, span_of_string("_text"));
    if (!is_text && !span_equals(name, span_of_string("_stext")))
        return false;
    if (is_text || !table->start) {
        table->start = address;
        table->start_name = is_text ? "_text" : "_stext";
    }
    return true;
}

static void add_line(struct kallsyms *table, struct span line, struct buffer *lines)
{
    uint64_t address;
    if (!word_to_hex(line_take_word(&line), &address) || !address)
        return;
    const struct span text = line, type = line_take_word(&line), name = line_take_word(&line);
    if (!line.size && note_bound(table, address, name)) {
        append_line(lines, address, text);
    } else if (is_function(type, name)) {
        array_push(&table->entries, (struct kallsyms_entry){address, (uint32_t)table->texts.size, false});
        buffer_append(&table->texts, text.data, text.size);
        buffer_append_char(&table->texts, 0);
    }
}

bool kallsyms_load(struct kallsyms *table, struct buffer *lines)
{
    kallsyms_deinit(table);
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return false;
    char *block = allocate(READ_SIZE, 1);
    setvbuf(file, block, _IOFBF, READ_SIZE);
    for (char line[MAX_LINE_SIZE]; fgets(line, sizeof line, file);)
        add_line(table, (struct span){(const uint8_t *)line, strcspn(line, "\n")}, lines);
    fclose(file);
    free(block);
    sort_by_key(table->entries.items, table->entries.count, sizeof *table->entries.items);
    return table->start && table->end > table->start;
}

void kallsyms_deinit(struct kallsyms *table)
{
    array_deinit(&table->entries);
    buffer_deinit(&table->texts);
    *table = (struct kallsyms){0};
}

struct span kallsyms_name_at(const struct kallsyms *table, uint64_t address)
{
    const struct kallsyms_entry *entries = table->entries.items;
    const size_t end = count_up_to_key(entries, table->entries.count, sizeof *entries, address);
    if (!end || entries[end - 1].address != address)
        return (struct span){0};
    struct span line = span_of_string((const char *)table->texts.data + entries[end - 1].text);
    line_take_word(&line); /* its type */
    return line_take_word(&line);
}

void kallsyms_give(struct kallsyms *table, uint64_t address, struct buffer *lines)
{
    struct kallsyms_entry *entries = table->entries.items;
    const size_t end = count_up_to_key(entries, table->entries.count, sizeof *entries, address);
    if (!end || entries[end - 1].is_given)
        return;
    size_t first = end - 1;
    while (first && entries[first - 1].address == entries[first].address)
        first--;
    for (size_t i = first; i < end; i++) {
        append_line(lines, entries[i].address,
                    span_of_string((const char *)table->texts.data + entries[i].text));
        entries[i].is_given = true;
    }
}
