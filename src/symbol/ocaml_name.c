#include "symbol/ocaml_name.h"

#include "base/compiler.h"
#include "base/lines.h"

#include <ctype.h>

#define PREFIX "caml"

static bool remove_suffix(struct span *text, const char *suffix)
{
    const size_t size = strlen(suffix);
    if (text->size < size || memcmp(text->data + text->size - size, suffix, size) != 0)
        return false;
    text->size -= size;
    return true;
}

/* A function's name ends in a number that makes it unique; Flambda 2 puts "_code" after that. */
static bool has_stamp(struct span member)
{
    remove_suffix(&member, "_code");
    const size_t size = member.size;
    while (member.size && isdigit(member.data[member.size - 1]))
        member.size--;
    return member.size < size && remove_suffix(&member, "_");
}

/* C stubs have such names as camlZip_open and camlZip_open.part.0, which must stay as they are. */
static bool is_member_of_module(const char *path)
{
    static const char *const fixed_members[] = {"entry", "code_begin", "code_end"};
    for (size_t i = 0; i < COUNT_OF(fixed_members); i++) {
        struct span module = span_of_string(path);
        if (remove_suffix(&module, fixed_members[i]) &&
            (remove_suffix(&module, ".") || remove_suffix(&module, "__")))
            return true;
    }
    return (strchr(path, '.') || strstr(path, "__")) && has_stamp(span_of_string(path));
}

bool demangle_ocaml(const char *name, struct buffer *demangled)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const char *at = name + strlen(PREFIX);
    if (!isupper((unsigned char)*at) || !is_member_of_module(at))
        return false;
    for (struct span rest = span_of_string(at); rest.size;) {
        uint64_t character = rest.data[0], escaped;
        size_t size = 1;
        if (span_starts_with(rest, span_of_string("__"))) {
            character = '.';
            size = 2;
        } else if (character == '$' && word_to_hex(span_slice(rest, 1, 2), &escaped) && escaped) {
            character = escaped;
            size = 3;
        }
        buffer_append_char(demangled, (char)character);
        rest = span_from(rest, size);
    }
    return true;
}
