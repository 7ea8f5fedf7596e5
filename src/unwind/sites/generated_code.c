#include "unwind/sites/generated_code.h"

#include "binary/jit.h"
#include "unwind/tables/cfi_program.h"

static bool find_rule_in_unwind_data(const struct site *site, const struct jit_function *function,
                                     uint64_t address, struct rule *rule)
{
    const struct cfi_section section = {function->eh_frame, function->eh_frame_address,
                                        site->architecture->word_size, false};
    struct cfi_index index;
    struct cfi_entry entry;
    cfi_index_init(&index, &section, NULL);
    const bool found =
        cfi_index_find(&index, address, &entry) && cfi_find_rule(&entry, site->architecture, address, rule);
    cfi_index_deinit(&index);
    return found;
}

void find_rules_in_generated_code(struct explorer *explorer, const struct site *site,
                                  struct candidates *candidates)
{
    (void)explorer;
    const uint64_t blamed = site->offset - site->is_calling;
    struct jit_function function;
    struct rule rule;
    if (jit_find_function(site->binary->jit, blamed, &function) &&
        find_rule_in_unwind_data(site, &function, function.address + (blamed - function.offset), &rule)) {
        candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
        return;
    }
    rule_init_from_record(&rule, site->architecture, &site->architecture->generated_record);
    candidates_add(candidates, &rule, CONFIDENCE_LIKELY);
}
