/* Reads the entries of a table. */
#include "elf/go/pointers.h"

#include "base/sorted.h"

enum {
    INLINING_VALUES = 2, /* PCDATA_InlTreeIndex */
    INLINING_DATA = 3,   /* FUNCDATA_InlTree */
};

static uint32_t u32_at(const struct pclntab *table, struct span bytes, uint64_t position)
{
    struct cursor cursor = go_cursor(table, bytes, position);
    const uint32_t value = cursor_u32(&cursor);
    return cursor.failed ? UINT32_MAX : value;
}

static const char *string_at(const struct pclntab *table, struct span bytes, uint64_t position)
{
    struct cursor cursor = go_cursor(table, bytes, position);
    return cursor_string(&cursor);
}

/* Of each of the two fields in an entry of the index. */
static size_t field_size(const struct pclntab *table)
{
    return table->version >= GO_1_18 ? 4 : table->word_size;
}

static uint64_t read_start(const struct pclntab *table, struct cursor *cursor)
{
    if (table->version < GO_1_18)
        return go_pointer(table, cursor);
    const uint32_t offset = cursor_u32(cursor);
    const struct go_text_section *text = table->text.items;
    const size_t count = count_up_to_key(text, table->text.count, sizeof *text, offset);
    return count ? text[count - 1].address + (offset - text[count - 1].offset) : 0;
}

static struct cursor index_entry(const struct pclntab *table, uint64_t number)
{
    return go_cursor(table, table->index, number * 2 * field_size(table));
}

static uint64_t start_of(const struct pclntab *table, uint64_t number)
{
    struct cursor entry = index_entry(table, number);
    return read_start(table, &entry);
}

static bool read_function(const struct pclntab *table, uint32_t number, struct go_function *function)
{
    struct cursor entry = index_entry(table, number);
    *function = (struct go_function){.start = read_start(table, &entry), .end = start_of(table, number + 1)};
    struct cursor cursor = go_cursor(table, table->functions, cursor_unsigned(&entry, field_size(table)));
    if (read_start(table, &cursor) != function->start)
        return false;
    function->name = cursor_u32(&cursor);
    cursor_skip(&cursor, 4); /* the size of its arguments */
    function->defer_return = cursor_u32(&cursor);
    function->frame_sizes = cursor_u32(&cursor);
    function->files = cursor_u32(&cursor);
    function->lines = cursor_u32(&cursor);
    function->value_count = cursor_u32(&cursor);
    if (table->version == GO_1_2) /* what follows changed from release to release */
        return !cursor.failed;
    function->unit = cursor_u32(&cursor);
    cursor_skip(&cursor, table->version >= GO_1_20 ? 4 : 0); /* its first line */
    function->id = cursor_u8(&cursor);
    function->flags = cursor_u8(&cursor);
    cursor_skip(&cursor, 1);
    function->data_count = cursor_u8(&cursor);
    function->values = cursor.position;
    return !cursor.failed;
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *function)
{
    uint32_t low = 0, high = table->function_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    int32_t size;
    return low && read_function(table, low - 1, function) && address < function->end &&
           pclntab_frame_size(table, function, address, &size);
}

/* A value table is a list of pairs: a change of the value, in zigzag form, and how far that value holds. */
static bool value_at(const struct pclntab *table, uint32_t offset, const struct go_function *function,
                     uint64_t address, int32_t *value)
{
    struct cursor cursor = go_cursor(table, table->values, offset);
    uint32_t sum = UINT32_MAX;
    for (uint64_t end = function->start; offset && address >= function->start;) {
        const uint32_t change = (uint32_t)cursor_uleb128(&cursor);
        const uint32_t length = (uint32_t)cursor_uleb128(&cursor);
        if (cursor.failed || (!change && (end != function->start || !length)))
            break;
        sum += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)length * table->quantum;
        if (address < end) {
            *value = (int32_t)sum;
            return true;
        }
    }
    return false;
}

bool pclntab_frame_size(const struct pclntab *table, const struct go_function *function, uint64_t address,
                        int32_t *size)
{
    return value_at(table, function->frame_sizes, function, address, size);
}

const char *pclntab_name(const struct pclntab *table, const struct go_function *function)
{
    return string_at(table, table->names, function->name);
}

bool pclntab_line(const struct pclntab *table, const struct go_function *function, uint64_t address,
                  const char **file, uint32_t *line)
{
    int32_t file_number, line_number;
    if (!value_at(table, function->files, function, address, &file_number) || file_number < 0 ||
        !value_at(table, function->lines, function, address, &line_number) || line_number < 0)
        return false;
    const uint64_t slot = (uint64_t)function->unit + (uint32_t)file_number;
    *file = string_at(table, table->files, u32_at(table, table->units, slot * 4));
    *line = (uint32_t)line_number;
    return **file;
}

bool pclntab_is_assembly(const struct pclntab *table, const struct go_function *function)
{
    if (table->version >= GO_1_18)
        return function->flags & GO_ASSEMBLY;
    const char *file;
    uint32_t line;
    const char *suffix =
        pclntab_line(table, function, function->start, &file, &line) ? strrchr(file, '.') : NULL;
    return suffix && strcmp(suffix, ".s") == 0;
}

/* Zero if there is none. */
static uint64_t find_inlining_tree(const struct pclntab *table, const struct go_function *function)
{
    if (function->data_count <= INLINING_DATA)
        return 0;
    const uint64_t data = function->values + (uint64_t)function->value_count * 4;
    if (table->version < GO_1_18) {
        const uint64_t word = table->word_size;
        struct cursor cursor =
            go_cursor(table, table->functions, ((data + word - 1) / word + INLINING_DATA) * word);
        return go_pointer(table, &cursor);
    }
    const uint32_t offset = u32_at(table, table->functions, data + INLINING_DATA * sizeof offset);
    return offset == UINT32_MAX || !table->function_data ? 0 : table->function_data + offset;
}

static int32_t inlining_index(const struct pclntab *table, const struct go_function *function,
                              uint64_t address)
{
    int32_t index;
    const uint32_t values =
        u32_at(table, table->functions, function->values + INLINING_VALUES * sizeof values);
    return function->value_count > INLINING_VALUES && value_at(table, values, function, address, &index)
               ? index
               : -1;
}

enum go_inlining pclntab_inlined_call(const struct pclntab *table, const struct go_function *function,
                                      uint64_t address, struct go_inlined_call *call)
{
    if (table->version == GO_1_2)
        return GO_INLINING_UNKNOWN;
    const int32_t index = inlining_index(table, function, address);
    if (index < 0)
        return GO_NOT_INLINED;
    const uint64_t tree = find_inlining_tree(table, function);
    const uint64_t entry_size = table->version >= GO_1_20 ? 16 : 20,
                   name_at = table->version >= GO_1_20 ? 4 : 12;
    struct cursor cursor =
        go_cursor(table, elf_bytes_at(table->image, tree), (uint32_t)index * entry_size + name_at);
    const uint32_t name = cursor_u32(&cursor);
    *call =
        (struct go_inlined_call){string_at(table, table->names, name), function->start + cursor_u32(&cursor)};
    /* The tree is found through a structure that has no version, so it must show that it is one: a name
     * follows another's end, and a caller comes before what is inlined into it. */
    const bool is_sound = tree && !cursor.failed && *call->function &&
                          (!name || !*string_at(table, table->names, name - 1)) &&
                          call->call < function->end && inlining_index(table, function, call->call) < index;
    return is_sound ? GO_INLINED : GO_INLINING_UNKNOWN;
}
