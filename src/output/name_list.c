#include "output/name_list.h"

bool name_list_admits(const struct name_list *list, const char *name)
{
    for (size_t i = 0; i < list->names.count; i++) {
        if (strcmp(list->names.items[i], name) == 0)
            return true;
    }
    return !list->names.count;
}

/* "libc" and "libc.so" name libc.so.6 too. */
static bool names_binary(const char *wanted, const struct named_binary *binary)
{
    const char *name = binary_short_name(binary);
    const size_t length = strlen(wanted);
    if (strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '.'))
        return true;
    return binary && strcmp(binary->path, wanted) == 0;
}

bool name_list_admits_binary(const struct name_list *list, const struct named_binary *binary)
{
    for (size_t i = 0; i < list->names.count; i++) {
        if (names_binary(list->names.items[i], binary))
            return true;
    }
    return !list->names.count;
}
