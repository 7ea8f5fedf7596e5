#include "usage/help_text.h"

#include "base/file.h"
#include "base/message.h"

#include <errno.h>
#include <unistd.h>

enum {
    WIDTH = 80,
    OPTION_COLUMN = 26,
};

struct span help_take_line(const char **text)
{
    const struct span line = {(const uint8_t *)*text, strcspn(*text, "\n")};
    *text += line.size + ((*text)[line.size] == '\n');
    return line;
}

void help_append_wrapped(struct buffer *out, size_t line_start, size_t indent, const char *text)
{
    bool starts_line = true;
    while (*text) {
        const size_t length = strcspn(text, " \n"), column = out->size - line_start;
        if (starts_line ? column && column + 2 > indent : column + 1 + length > WIDTH) {
            buffer_append_char(out, '\n');
            line_start = out->size;
            starts_line = true;
        }
        buffer_fill(out, ' ', starts_line ? indent - (out->size - line_start) : 1);
        buffer_append(out, text, length);
        text += length;
        starts_line = *text == '\n';
        if (starts_line) {
            buffer_append_char(out, '\n');
            line_start = out->size;
        }
        text += *text != 0;
    }
    if (!starts_line)
        buffer_append_char(out, '\n');
}

static void append_option(struct buffer *out, const struct command_option *option)
{
    const size_t line_start = out->size;
    if (option->letter)
        buffer_printf(out, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(out, "      --%s", option->name);
    if (option_argument_is_optional(option))
        buffer_printf(out, "[=%s", option->argument + 1);
    else if (option->argument)
        buffer_printf(out, " %s", option->argument);
    help_append_wrapped(out, line_start, OPTION_COLUMN, option->help);
}

void help_append_options(struct buffer *out, struct option_table table)
{
    for (struct option_walk walk = {.table = table}; options_next_listed(&walk);) {
        if (walk.starts_title)
            buffer_printf(out, "\n%s:\n", walk.section.title);
        append_option(out, walk.option);
    }
}

void help_append_usage(struct buffer *out, const char *program, const char *usage, const char *description)
{
    buffer_printf(out, "Usage: %s %s\n\n", program, usage);
    help_append_wrapped(out, out->size, 0, description);
}

void help_append_examples(struct buffer *out, const char *examples)
{
    buffer_append_string(out, "\nExamples:\n");
    while (*examples) {
        const struct span line = help_take_line(&examples);
        buffer_printf(out, "  %.*s\n", (int)line.size, (const char *)line.data);
    }
}

bool help_print(const char *program, struct buffer *text)
{
    const bool is_written = file_write_all(STDOUT_FILENO, buffer_span(text));
    if (!is_written)
        tell(program, "cannot write standard output: %s", strerror(errno));
    buffer_deinit(text);
    return is_written;
}
