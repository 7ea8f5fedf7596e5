#include "annotate/source_match.h"

#include "base/lines.h"

#include <ctype.h>

/* From libiberty, which does not install its md5.h. */
void *md5_buffer(const char *bytes, size_t size, void *digest);

static bool has_digest(struct span text, struct span md5)
{
    uint32_t digest[4];
    md5_buffer((const char *)text.data, text.size, digest);
    return span_equals(md5, (struct span){(const uint8_t *)digest, sizeof digest});
}

/* A checkout may have changed the ends of its lines, either way. */
bool source_has_md5(struct span text, struct span md5)
{
    if (has_digest(text, md5))
        return true;
    struct buffer plain = {0}, with_lf = {0}, with_crlf = {0};
    buffer_append(&plain, text.data, text.size);
    lines_normalize(&plain);
    for (size_t i = 0; i < plain.size; i++) {
        const char byte = (char)plain.data[i];
        if (byte == '\r' && i + 1 < plain.size && plain.data[i + 1] == '\n')
            continue;
        if (byte == '\n')
            buffer_append_char(&with_crlf, '\r');
        buffer_append_char(&with_lf, byte);
        buffer_append_char(&with_crlf, byte);
    }
    const bool matches = has_digest(buffer_span(&with_lf), md5) || has_digest(buffer_span(&with_crlf), md5);
    buffer_deinit(&plain);
    buffer_deinit(&with_lf);
    buffer_deinit(&with_crlf);
    return matches;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool has_word(const char *line, const char *word, size_t length)
{
    for (const char *at = line; (at = memmem(at, strlen(at), word, length)); at++)
        if ((at == line || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return true;
    return false;
}

/* A name that the file does not spell was made by a macro, or by the compiler. */
static bool has_moved(const struct source_file *file, const struct source_evidence *evidence)
{
    const char *name = evidence->function;
    if (!name || !source_file_line(file, evidence->function_line) || strpbrk(name, "<({ "))
        return false;
    const char *word = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    const size_t length = strlen(word);
    const char *line = source_file_line(file, evidence->function_line);
    if (!length || has_word(line, word, length))
        return false;
    /* What a macro defines has the line of the macro's use, which starts with the macro's name. */
    line += strspn(line, " \t");
    const size_t capitals = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (capitals && line[capitals + strspn(line + capitals, " ")] == '(')
        return false;
    for (uint32_t other = 1; other <= file->line_starts.count; other++) {
        const char *text = source_file_line(file, other);
        if (has_word(text, word, length) && strchr(text, '(') && !strchr(text, ';'))
            return true;
    }
    return false;
}

char *source_contradiction(const struct source_file *file, const struct source_evidence *evidence)
{
    for (size_t i = 0; i < evidence->code_line_count; i++) {
        const uint32_t number = evidence->code_lines[i];
        const char *line = source_file_line(file, number);
        if (!line)
            return format_string("it has no line %u", number);
        line += strspn(line, " \t\f");
        if (!*line || strncmp(line, "//", 2) == 0)
            return format_string("line %u has instructions, but no code", number);
    }
    return has_moved(file, evidence)
               ? format_string("%s is no longer on line %u", evidence->function, evidence->function_line)
               : NULL;
}
