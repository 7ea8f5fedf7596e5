#include "unwind/sites/generated_code.h"

#include "unwind/analysis/forward.h"
#include "unwind/analysis/replay.h"
#include "unwind/sites/hooks.h"
#include "unwind/tables/cfi_program.h"

enum {
    LEAST_LR_PROLOGUE_SIZE = 8, /* one instruction saves the record, and another links it */
};

static bool find_rule_in_unwind_data(const struct site *site, const struct generated_function *function,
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

bool generated_function_at(const struct site *site, struct generated_function *function)
{
    return site && site->module->kind == MODULE_GENERATED &&
           site->module->source->find_generated(site->module, site->offset - site->is_calling, function);
}

static bool find_function(const struct site *site, struct generated_site *generated)
{
    *generated = (struct generated_site){.site = site};
    struct generated_function *function = &generated->function;
    if (!generated_function_at(site, function))
        return false;
    generated->address = function->address + (site->offset - function->offset);
    for_each_runtime_with (describe_generated, runtime) {
        if ((!function->code.size || runtime->describes_known_code) &&
            strcmp(runtime->name, function->producer) == 0) {
            runtime->describe_generated(generated);
            generated->runtime = runtime;
        }
    }
    return true;
}

static struct code code_of(const struct generated_site *generated)
{
    return (struct code){generated->site->architecture, generated->function.code, generated->function.address,
                         NULL, NULL};
}

/* Generated code keeps to no calling convention: a callee may pop its arguments, or build its caller's
 * frame. So only what is seen without crossing a call is sure. */
static enum confidence analyse(struct explorer *explorer, const struct site *site, const struct code *code,
                               uint64_t address, struct rule *rule)
{
    const struct position at = {address, position_of_pointer(site->architecture, site->isa_bit).isa};
    if (!site->is_calling) {
        const struct forward_query onward = {
            .at = at, .predication = UNPREDICATED, .function_end = code->address + code->bytes.size};
        if (analyse_forward(explorer, code, &onward, rule).confidence == CONFIDENCE_PROVEN)
            return CONFIDENCE_PROVEN;
    }
    const struct replay_query query = {
        .goal = at, .is_return_address = site->is_calling, .start = code->address, .stops_when_linked = true};
    struct replayed replayed;
    replay(explorer, code, &query, &replayed);
    if (replayed.confidence < CONFIDENCE_LIKELY || !replayed_rule(&replayed, code, rule))
        return CONFIDENCE_NONE;
    return replayed.confidence;
}

void add_tested_rule(const struct generated_site *generated, struct rule *rule, struct span expression)
{
    uint8_t *copy = arena_copy(generated->arena, expression.data, expression.size);
    copy[0] = (uint8_t)(expression.size - 1);
    rule->expressions = (struct span){copy, expression.size};
    rule->return_address = (struct location){.kind = LOCATION_VALUE_EXPRESSION};
    rule_finish(rule, generated->site->architecture);
    candidates_add(generated->candidates, rule, CONFIDENCE_PROVEN);
}

void find_rules_in_generated_code(struct explorer *explorer, struct arena *arena, struct site *site,
                                  struct candidates *candidates)
{
    const struct architecture *architecture = site->architecture;
    struct generated_site generated;
    struct rule rule;
    if (find_function(site, &generated)) {
        if (find_rule_in_unwind_data(site, &generated.function, generated.address - site->is_calling,
                                     &rule)) {
            candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
            return;
        }
        generated.arena = arena;
        generated.candidates = candidates;
        const struct code code = code_of(&generated);
        if (code.bytes.size)
            candidates_add(candidates, &rule, analyse(explorer, site, &code, generated.address, &rule));
        else if (!site->is_calling && architecture->sites->add_unlinked_rules)
            architecture->sites->add_unlinked_rules(&generated);
        for (size_t i = 0; generated.runtime && i < candidates->count; i++)
            candidates->rules[i].runtime = runtime_via(generated.runtime);
        site->is_watched = generated.is_watched;
        if (generated.is_watched)
            memcpy(site_add_note(arena, site, generated.runtime, sizeof generated.function),
                   &generated.function, sizeof generated.function);
    }
    rule_init_from_record(&rule, architecture, &architecture->generated_record);
    candidates_add(candidates, &rule, CONFIDENCE_LIKELY);
}

const struct generated_function *watched_function(const struct site *site, const struct runtime *producer)
{
    return site->module->kind == MODULE_GENERATED ? site_find_note(site, producer) : NULL;
}

/* In a linked function, the link register is either what its record holds, or left by a call of its own. */
bool generated_lr_is_caller(const struct site *interrupted, const struct site *returns_to)
{
    struct generated_function function;
    return interrupted->architecture->sites->add_unlinked_rules &&
           generated_function_at(interrupted, &function) && !function.code.size &&
           (returns_to->module != interrupted->module ||
            returns_to->offset - 1 - function.offset >= function.size);
}

static enum record_state record_state_by_code(struct explorer *explorer, const struct site *site,
                                              const struct code *code, uint64_t address)
{
    const struct architecture *architecture = site->architecture;
    struct rule rule;
    if (analyse(explorer, site, code, address, &rule) == CONFIDENCE_PROVEN &&
        !register_in(rule.changed, architecture->generated_record.pointer))
        return location_equals(rule.return_address, location_value(architecture->lr, 0)) ? RECORD_CALLER_IN_LR
                                                                                         : RECORD_CALLER_LOST;

    /* The frame pointer has been saved, but no rule shows whether it has been set yet. */
    const struct replay_query query = {
        .goal = {address, architecture->isa}, .start = code->address, .stops_when_linked = true};
    struct replayed replayed;
    replay(explorer, code, &query, &replayed);
    if (replayed.confidence < CONFIDENCE_PROVEN || replayed_is_linked(&replayed, code))
        return RECORD_LINKED;
    return machine_has_lr(&replayed.machine, architecture) ? RECORD_CALLER_IN_LR : RECORD_CALLER_LOST;
}

enum record_state record_state_by_lr_prologue(const struct generated_site *generated)
{
    return generated->address - generated->function.address < LEAST_LR_PROLOGUE_SIZE ? RECORD_CALLER_IN_LR
                                                                                     : RECORD_LINKED;
}

enum record_state generated_record_state(struct explorer *explorer, struct site *site)
{
    struct generated_site generated;
    if (!find_function(site, &generated))
        return RECORD_LINKED;
    site->may_omit_record = generated.may_omit_record;
    if (generated.has_false_record)
        return RECORD_OVERWRITTEN;
    if (site->is_calling)
        return RECORD_LINKED;
    const struct code code = code_of(&generated);
    return code.bytes.size ? record_state_by_code(explorer, site, &code, generated.address)
                           : site->architecture->sites->record_state_without_code(&generated);
}
