#include "symbol/short_name.h"

#include <ctype.h>

enum {
    MAX_KEPT_LIST_SIZE = sizeof "<double>" - 1,
};

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* How much of the text at `at` holds brackets that open or close nothing. */
static size_t operator_size(const char *name, const char *at)
{
    static const char keyword[] = "operator";
    static const char *const symbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"};
    if (at[0] == '-' && at[1] == '>')
        return 2;
    const size_t size = sizeof keyword - 1;
    if (strncmp(at, keyword, size) != 0 || (at > name && is_word_character(at[-1])))
        return 0;
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (strncmp(at + size, symbols[i], strlen(symbols[i])) == 0)
            return size + strlen(symbols[i]);
    }
    return 0;
}

/* Just past the bracket that closes the one at `at`, or null. Within parentheses they may be comparisons. */
static const char *list_end(const char *name, const char *at)
{
    for (size_t angles = 0, parentheses = 0; *at; at += MAX(operator_size(name, at), 1)) {
        if (*at == '(')
            parentheses++;
        else if (*at == ')' && parentheses)
            parentheses--;
        else if (*at == '<' && !parentheses)
            angles++;
        else if (*at == '>' && !parentheses && --angles == 0)
            return at + 1;
    }
    return NULL;
}

static bool opens_arguments(const char *name, const char *at)
{
    if (*at != '<' || at == name)
        return false;
    if (at[-1] == ':') /* Rust's "::<T>", but not its "::<impl T>" */
        return at - name > 1 && at[-2] == ':' && strncmp(at, "<impl ", strlen("<impl ")) != 0;
    if (at[-1] == ' ') /* "operator<< <T>" */
        return at - name > 1 && at[-2] == '<';
    return is_word_character(at[-1]) || strchr(")]=>+-*/%^|!~", at[-1]);
}

void append_short_name(struct buffer *text, const char *name)
{
    for (const char *at = name, *end; *at; at = end) {
        if (!opens_arguments(name, at)) {
            end = at + MAX(operator_size(name, at), 1);
        } else if (!(end = list_end(name, at))) {
            end = at + strlen(at);
        } else if (end - at > MAX_KEPT_LIST_SIZE) {
            buffer_append_string(text, "<...>");
            continue;
        }
        buffer_append(text, at, (size_t)(end - at));
    }
}

void append_bare_name(struct buffer *text, const char *name)
{
    const char *type_end = name[0] == '<' && !strstr(name, " as ") ? list_end(name, name) : NULL;
    for (const char *at = name, *end; *at; at = end) {
        if (!opens_arguments(name, at)) {
            end = at + MAX(operator_size(name, at), 1);
        } else if ((end = list_end(name, at))) {
            text->size -= at[-1] == ':' ? strlen("::") : at[-1] == ' ';
            continue;
        } else {
            end = at + strlen(at);
        }
        if (!type_end || (at != name && end != type_end))
            buffer_append(text, at, (size_t)(end - at));
    }
}
