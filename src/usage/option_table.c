#include "usage/option_table.h"

#include <string.h>

const struct command_option help_options[] = {
    {"help", 'h', NULL, "show this help"},
    {0},
};

bool options_next(struct option_walk *walk)
{
    if (walk->option)
        walk->option++;
    while (!walk->option || !walk->option->name) {
        if (walk->next_section == MAX_OPTION_SECTIONS)
            return false;
        walk->section = walk->table.sections[walk->next_section++];
        walk->option = walk->section.options;
    }
    return true;
}

bool options_next_listed(struct option_walk *walk)
{
    const char *title = walk->section.title;
    while (options_next(walk)) {
        walk->starts_title = !title || strcmp(title, walk->section.title) != 0;
        if (walk->option->help)
            return true;
    }
    return false;
}
