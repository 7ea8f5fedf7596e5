#include "jit/jitdump_lines.h"

#include "base/cursor.h"

enum {
    CLOBBERED_SIZE = 16, /* what free() writes into a block */
};

/* V8 names a function "TAG:NAME SCRIPT:LINE:COLUMN". Empty if the name has another form. */
static struct span script_in_name(const char *name)
{
    const char *space = strstr(name, " /");
    if (!space)
        space = strrchr(name, ' ');
    const char *column = space ? strrchr(space, ':') : NULL;
    const char *line = column ? memrchr(space, ':', (size_t)(column - space)) : NULL;
    return line ? span_slice(span_of_string(space), 1, (uint64_t)(line - space - 1)) : (struct span){0};
}

static bool looks_like_a_path(struct span rest)
{
    size_t size = 0;
    while (size < MIN(rest.size, CLOBBERED_SIZE) && rest.data[size] >= ' ' && rest.data[size] <= '~')
        size++;
    return size == CLOBBERED_SIZE || (size > sizeof ".js" && size < rest.size && !rest.data[size]);
}

/* Node.js 20 writes a script's path from memory that it has freed: the start is garbage, zero bytes among it.
 * The function's own script is known from its name. Any other, from which code was inlined, is lost. */
static struct span take_v8_file(struct cursor *entries, struct span script)
{
    const struct span rest = span_from(entries->bytes, entries->position);
    const bool is_intact = looks_like_a_path(rest);
    const bool may_be_script =
        rest.data && script.size < rest.size && !rest.data[script.size] &&
        span_starts_with(span_from(rest, CLOBBERED_SIZE), span_from(script, CLOBBERED_SIZE));
    if (may_be_script &&
        (!is_intact || (script.size > CLOBBERED_SIZE && memchr(rest.data, 0, script.size)))) {
        cursor_skip(entries, script.size + 1);
        return script;
    }
    if (is_intact)
        return span_of_string(cursor_string(entries));
    cursor_skip(entries, CLOBBERED_SIZE);
    cursor_string(entries);
    return (struct span){0};
}

bool jitdump_find_line(const struct jitdump *dump, const struct code_version *version, uint64_t offset,
                       struct span *file, uint32_t *line)
{
    struct cursor entries = cursor_over(version->line_entries, dump->swap);
    const struct span script = jitdump_is_from_v8(dump) ? script_in_name(version->name) : (struct span){0};
    struct span current_file = {0};
    uint64_t nearest = 0;
    *line = 0;
    for (uint64_t left = cursor_u64(&entries); left; left--) {
        const uint64_t start = cursor_u64(&entries) - version->line_base - dump->line_shift;
        const uint32_t number = cursor_u32(&entries);
        cursor_skip(&entries, 4); /* the column */
        const struct span name =
            script.size ? take_v8_file(&entries, script) : span_of_string(cursor_string(&entries));
        if (entries.failed)
            break;
        if (!span_equals(name, span_of_string("\xff"))) /* which stands for the file before */
            current_file = name;
        if (start <= offset && start >= nearest) {
            nearest = start;
            *file = current_file;
            *line = number;
        }
    }
    return *line && file->size;
}
