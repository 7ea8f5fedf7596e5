#include "output/buildids.h"

struct line {
    const char *path;
    struct build_id_text id;
};

static int compare_lines(const void *a, const void *b)
{
    const struct line *first = a, *second = b;
    const int by_path = strcmp(first->path, second->path);
    return by_path ? by_path : strcmp(first->id.hex, second->id.hex);
}

static bool has_file(const struct binary *binary)
{
    const enum binary_kind kind = binary->recorded.kind;
    return kind != BINARY_ANONYMOUS && kind != BINARY_SIGPAGE && kind != BINARY_KSYMBOL &&
           kind != BINARY_SPECIAL;
}

static struct line line_of(struct binary *binary)
{
    const struct build_id *id = &binary->recorded.build_id;
    const struct elf_image *unverified = id->size ? NULL : binary_code(binary);
    if (unverified)
        id = &unverified->build_id;
    return (struct line){binary->recorded.path, id->size ? build_id_format(id) : (struct build_id_text){"-"}};
}

static void append_line(struct buffer *out, const struct line *line)
{
    buffer_printf(out, "%s ", line->id.hex);
    buffer_append_printable(out, line->path);
    buffer_append_char(out, '\n');
}

void buildids_write_table(const struct recording *recording, struct buffer *out)
{
    array_for_each (build, &recording->builds)
        append_line(out, &(struct line){build->path, build_id_format(&build->id)});
}

void buildids_write(const struct resolver *resolver, struct buffer *out)
{
    const struct stacks *stacks = resolver_stacks(resolver);
    bool *is_listed = allocate(binary_set_count(resolver_binaries(resolver)), sizeof *is_listed);
    ARRAY(struct line) lines = {0};
    for (uint32_t place = 0; place < stacks_place_count(stacks); place++) {
        struct binary *binary = stacks_get_place(stacks, place).binary;
        if (binary && !is_listed[binary->module.index] && has_file(binary)) {
            is_listed[binary->module.index] = true;
            array_push(&lines, line_of(binary));
        }
    }
    array_sort(&lines, compare_lines);
    array_for_each (line, &lines) {
        if (line == lines.items || compare_lines(line - 1, line) != 0)
            append_line(out, line);
    }
    array_deinit(&lines);
    free(is_listed);
}
