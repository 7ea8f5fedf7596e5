#include "unwind/sites/site.h"

#include "unwind/tables/tables.h"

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
    if (!site->binary ||
        !binary_offset_to_address(site->binary, site->offset - site->is_calling, &located->blamed))
        return false;
    located->at = (struct position){located->blamed + site->is_calling,
                                    site->is_thumb ? ISA_THUMB : site->architecture->isa};
    if (!code_init(&located->code, site->binary, located->blamed) && !located->code.image)
        located->code.architecture = architecture_of_image(binary_debug_file(site->binary));
    return located->code.architecture == site->architecture;
}

struct readings site_readings(const struct site *site, const struct site_code *located)
{
    return site->is_calling ? (struct readings){.likelier = located->at}
                            : plausible_readings(&located->code, located->at.address);
}

bool site_find_function(const struct site_code *located, uint64_t *start, uint64_t *end)
{
    const struct code *code = &located->code;
    struct table_entry entry;
    if (tables_find(code->binary, located->blamed, &entry, NULL) && entry.is_one_function) {
        *start = entry.start;
        *end = entry.end;
        struct rule first, at_entry;
        rule_init(&at_entry, code->architecture, SOURCE_CFI);
        return tables_find(code->binary, *start, &entry, &first) && rule_agrees(&first, &at_entry);
    }
    struct function_extent function = {0};
    const bool found = binary_find_function(code->binary, located->blamed, &function);
    *start = found ? function.start : 0;
    *end = found ? function.end : 0;
    return found;
}
