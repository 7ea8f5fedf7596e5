#include "record/capture/kallsyms.h"

#include "base/file.h"
#include "base/hex_digits.h"
#include "base/lines.h"
#include "base/sorted.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 << 10,
};

struct kallsyms_reading {
    struct kallsyms *table;
    enum kallsyms_extent extent;
    struct buffer lines;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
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

/* A line is an address of fixed width, a letter, the name, and after a tab perhaps a module. */
static void add_line(struct kallsyms *table, struct span line, struct buffer *lines)
{
    const size_t width = line.size > 8 && line.data[8] == ' ' ? 8 : 16;
    const struct span text = span_from(line, width + 1), type = span_slice(text, 0, 1),
                      name = span_from(text, 2);
    if (!name.size)
        return;
    uint64_t address = 0;
    for (struct cursor digits = cursor_little_endian(span_slice(line, 0, width)); cursor_left(&digits);)
        take_8_hex_digits(&digits, &address); /* the kernel's own need no check */
    if (name.size <= sizeof "_stext" && note_bound(table, address, name)) {
        append_line(lines, address, text);
    } else if (address && is_function(type, name)) {
        array_push(&table->entries, (struct kallsyms_entry){address, (uint32_t)table->texts.size, false});
        uint8_t *copy = buffer_extend(&table->texts, text.size + 1);
        memcpy(copy, text.data, text.size);
        copy[text.size] = 0;
    }
}

static void read_block(struct kallsyms *table, struct buffer *lines)
{
    if (!table->is_open)
        table->is_open = (table->descriptor = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC)) >= 0;
    struct buffer *text = &table->unread;
    const ssize_t got = file_read_some(table->descriptor, buffer_extend(text, READ_SIZE), READ_SIZE);
    table->is_whole = got <= 0;
    const uint8_t *start = text->data, *end = start + text->size - READ_SIZE + MAX(got, 0);
    for (const uint8_t *next; (next = memchr(start, '\n', (size_t)(end - start))); start = next + 1)
        add_line(table, (struct span){start, (size_t)(next - start)}, lines);
    text->size = (size_t)(end - start);
    memmove(text->data, start, text->size);
}

bool kallsyms_is_readable(void)
{
    struct kallsyms table = {0};
    struct buffer lines = {0};
    while (!table.is_whole && !table.start_name)
        read_block(&table, &lines);
    const bool is_readable = table.start;
    kallsyms_deinit(&table);
    buffer_deinit(&lines);
    return is_readable;
}

static void read_all(struct kallsyms_reading *reading)
{
    struct kallsyms *table = reading->table;
    while (!table->is_whole && !(reading->extent == KALLSYMS_OWN_CODE && table->end))
        read_block(table, &reading->lines);
    sort_by_key(table->entries.items, table->entries.count, sizeof *table->entries.items);
    reading->is_done = true;
}

static void *read_in_thread(void *reading)
{
    if (getpriority(PRIO_PROCESS, 0) < 0) /* of this thread alone: it has no ring to keep up with */
        setpriority(PRIO_PROCESS, 0, 0);
    read_all(reading);
    return NULL;
}

struct kallsyms_reading *kallsyms_start_reading(struct kallsyms *table, enum kallsyms_extent extent)
{
    struct kallsyms_reading *reading = allocate(1, sizeof *reading);
    reading->table = table;
    reading->extent = extent;
    reading->has_thread = pthread_create(&reading->thread, NULL, read_in_thread, reading) == 0;
    if (!reading->has_thread)
        read_all(reading);
    return reading;
}

bool kallsyms_is_read(const struct kallsyms_reading *reading)
{
    return reading->is_done;
}

void kallsyms_finish_reading(struct kallsyms_reading *reading, struct buffer *lines)
{
    if (reading->has_thread)
        pthread_join(reading->thread, NULL);
    buffer_append(lines, reading->lines.data, reading->lines.size);
    buffer_deinit(&reading->lines);
    free(reading);
}

void kallsyms_deinit(struct kallsyms *table)
{
    if (table->is_open)
        close(table->descriptor);
    buffer_deinit(&table->unread);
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
