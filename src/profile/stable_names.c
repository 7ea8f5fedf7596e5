#include "profile/stable_names.h"

#include "store/names.h"

#include <ctype.h>

enum {
    RUST_HASH_DIGITS = 16,
};

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* Whether gcc or LLVM adds the word after this dot to the name of a clone, a part or a renamed local. */
static bool starts_compiler_suffix(const char *dot)
{
    static const char *const words[] = {
        "isra",   "constprop", "part",        "cold",    "lto_priv", "localalias", "clone", "llvm",
        "__uniq", "__part",    "specialized", "argelim", "argprom",  "retelim",    "lto",   "cfi",
    };
    const size_t length = strcspn(dot + 1, ".");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == length && memcmp(dot + 1, words[i], length) == 0)
            return true;
    return length && strspn(dot + 1, DIGITS) == length;
}

/* Of `name` without `mark` and at least `least` of `digits` at its end; its whole length if it ends
 * otherwise.
 */
static size_t length_before(const char *name, size_t length, const char *mark, const char *digits,
                            size_t least)
{
    size_t start = length;
    while (start && strchr(digits, name[start - 1]))
        start--;
    const size_t mark_length = strlen(mark);
    const bool has_it = length - start >= least && start > mark_length &&
                        memcmp(name + start - mark_length, mark, mark_length) == 0;
    return has_it ? start - mark_length : length;
}

struct span stable_function_name(const char *name, enum language language)
{
    size_t length = strlen(name);
    if (language == LANGUAGE_GO) { /* its dots separate packages, as in main.cold */
        length = length_before(name, length, ".abi", DIGITS, 1);
    } else if (language == LANGUAGE_OCAML && isupper((unsigned char)name[0]) && strchr(name, '.')) {
        /* ocamlopt numbers a module's functions in turn. The number is all that an anonymous one has. */
        if (!strstr(name, ".fun_"))
            length = length_before(name, length, "_", DIGITS, 1);
    } else {
        const char *dot = *name ? strchr(name + 1, '.') : NULL;
        while (dot && !starts_compiler_suffix(dot))
            dot = strchr(dot + 1, '.');
        length =
            length_before(name, dot ? (size_t)(dot - name) : length, "::h", HEX_DIGITS, RUST_HASH_DIGITS);
    }
    return (struct span){(const uint8_t *)name, length};
}

bool is_outlined_part(const char *linkage_name)
{
    return strstr(linkage_name, ".part.") || strstr(linkage_name, ".cold");
}

void append_stable_binary_name(struct buffer *out, const char *name)
{
    const char *suffix = library_suffix(name);
    const char *deleted = strstr(name, " (deleted)");
    size_t length = suffix ? (size_t)(suffix - name) : deleted ? (size_t)(deleted - name) : strlen(name);
    length = length_before(name, length, "-", HEX_DIGITS, RUST_HASH_DIGITS);
    if (suffix)
        length = length_before(name, length, "-", DIGITS ".", 1);
    buffer_append(out, name, length);
    buffer_append_string(out, suffix ? ".so" : "");
}
