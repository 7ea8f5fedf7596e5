#include "process/ksymbols.h"

enum {
    FIRST_PAGE_SIZE = 4096, /* `inject` names its marks there */
};

/* Records of different processors can overtake each other, so a successor may stand there already. */
static bool is_mapped(const struct address_space *space, const struct ksymbol_record *symbol)
{
    const struct mapping *mapping = address_space_find(space, symbol->start);
    return mapping && mapping->binary->recorded.kind == BINARY_KSYMBOL &&
           strcmp(mapping->binary->recorded.path, symbol->name) == 0;
}

void ksymbol_apply(const struct record *record, struct binary_set *binaries,
                   struct address_space **kernel_space)
{
    struct ksymbol_record symbol;
    if (!ksymbol_record_decode(record, &symbol) || symbol.start < FIRST_PAGE_SIZE ||
        symbol.end == symbol.start || !*symbol.name ||
        (symbol.is_unregistered && !is_mapped(*kernel_space, &symbol)))
        return;
    /* What runs in freed memory is not to be named after whatever a later kallsyms lists nearby. */
    const struct binary_identity identity = {
        .kind = symbol.is_unregistered ? BINARY_SPECIAL : BINARY_KSYMBOL,
        .path = symbol.is_unregistered ? "[unloaded]" : symbol.name,
        .pid = -1,
    };
    const struct mapping mapping = {.start = symbol.start,
                                    .end = symbol.end,
                                    .offset = symbol.is_unregistered ? symbol.start : 0,
                                    .binary = binary_set_intern(binaries, &identity),
                                    .is_executable = true};
    address_space_map(kernel_space, &mapping);
}
