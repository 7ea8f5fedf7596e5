#include "unwind/sites/site.h"

#include "unwind/tables/tables.h"

struct site_note {
    struct site_note *next;
    const void *key;
    uint64_t contents[];
};

void *site_add_note(struct arena *arena, struct site *site, const void *key, size_t size)
{
    struct site_note *note = arena_allocate(arena, sizeof *note + size);
    note->next = site->notes;
    note->key = key;
    site->notes = note;
    return note->contents;
}

void *site_find_note(const struct site *site, const void *key)
{
    struct site_note *note = site->notes;
    while (note && note->key != key)
        note = note->next;
    return note ? note->contents : NULL;
}

void candidates_add(struct candidates *candidates, const struct rule *rule, enum confidence confidence)
{
    if (confidence == CONFIDENCE_NONE)
        return;
    size_t index = 0;
    while (index < candidates->count && !rule_agrees(&candidates->rules[index], rule))
        index++;
    if (index < candidates->count) {
        if (rule->saves_sp)
            candidates->rules[index] = *rule;
        candidates->confidences[index] = MAX(candidates->confidences[index], confidence);
    } else if (index < MAX_CANDIDATES) {
        candidates->rules[index] = *rule;
        candidates->confidences[index] = confidence;
        candidates->count++;
    }
}

bool site_locate(const struct site *site, struct site_code *located)
{
    if (!module_offset_to_address(site->module, site->offset - site->is_calling, &located->blamed))
        return false;
    located->at = position_of_pointer(site->architecture, site->isa_bit);
    located->at.address = located->blamed + site->is_calling;
    if (!code_init(&located->code, site->module, located->blamed) && !located->code.image)
        located->code.architecture = architecture_of_image(module_debug_file(site->module));
    return located->code.architecture == site->architecture;
}

struct isa_candidates site_isa_candidates(const struct site *site, const struct site_code *located)
{
    return site->is_calling || !located->code.bytes.size ? (struct isa_candidates){.likelier = located->at}
                                                         : guess_isa(&located->code, located->at.address);
}

bool site_find_function(const struct site_code *located, uint64_t *start, uint64_t *end)
{
    const struct code *code = &located->code;
    struct table_entry entry;
    if (tables_find(code->module, located->blamed, &entry, NULL) && entry.is_one_function) {
        *start = entry.start;
        *end = entry.end;
        struct rule first, at_entry;
        rule_init(&at_entry, code->architecture, SOURCE_CFI);
        return tables_find(code->module, *start, &entry, &first) && rule_agrees(&first, &at_entry);
    }
    struct function_extent function = {0};
    const bool found = module_find_function(code->module, located->blamed, &function);
    *start = found ? function.start : 0;
    *end = found ? function.end : 0;
    return found;
}
