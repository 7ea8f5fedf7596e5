/* The functions or binaries that the user chose by name. An empty list admits all. */
#pragma once

#include "store/names.h"

struct name_list {
    ARRAY(const char *) names;
};

bool name_list_admits(const struct name_list *list, const char *name);
/* By path, by file name, or by that without its suffixes. `binary` may be null. */
bool name_list_admits_binary(const struct name_list *list, const struct named_binary *binary);
