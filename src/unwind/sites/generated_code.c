#include "unwind/sites/generated_code.h"

#include "jit/jit.h"
#include "unwind/analysis/forward.h"
#include "unwind/analysis/replay.h"
#include "unwind/sites/unlinked_frames.h"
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

/* A perf map has no code. But CPython's trampolines are copies of one, which builds no frame record. */
static struct span code_of(const struct site *site, const struct jit_function *function)
{
    /* endbr64; sub $8, %rsp; call *%rcx; add $8, %rsp; ret. Only some builds have the first. */
    static const uint8_t trampoline[] = {0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x83, 0xec, 0x08,
                                         0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3};
    const bool is_trampoline =
        !function->code.size && site->architecture->id == ARCH_X86_64 &&
        strncmp(function->name, "py::", strlen("py::")) == 0 &&
        (function->size == sizeof trampoline || function->size == sizeof trampoline - 4);
    return is_trampoline
               ? span_from((struct span){trampoline, sizeof trampoline}, sizeof trampoline - function->size)
               : function->code;
}

/* Generated code keeps to no calling convention: a callee may pop its arguments, or build its caller's
 * frame. So only what is seen without crossing a call is sure. */
static enum confidence analyse(struct explorer *explorer, const struct site *site, const struct code *code,
                               uint64_t address, struct rule *rule)
{
    const struct position at = {address, site->is_thumb ? ISA_THUMB : site->architecture->isa};
    if (!site->is_calling) {
        const struct forward_query onward = {
            .at = at, .holds = CONDITION_ALWAYS, .function_end = code->address + code->bytes.size};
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

void find_rules_in_generated_code(struct explorer *explorer, struct arena *arena, const struct site *site,
                                  struct candidates *candidates)
{
    const uint64_t blamed = site->offset - site->is_calling;
    struct jit_function function = {0};
    struct rule rule;
    if (jit_find_function(site->binary->jit, blamed, &function)) {
        const uint64_t address = function.address + (site->offset - function.offset);
        const struct code code = {site->architecture, code_of(site, &function), function.address, NULL, NULL};
        if (find_rule_in_unwind_data(site, &function, address - site->is_calling, &rule)) {
            candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
            return;
        }
        if (code.bytes.size)
            candidates_add(candidates, &rule, analyse(explorer, site, &code, address, &rule));
        else if (!site->is_calling)
            add_rules_of_unlinked_frames(arena, site->architecture, &function, address, candidates);
    }
    rule_init_from_record(&rule, site->architecture, &site->architecture->generated_record);
    candidates_add(candidates, &rule, CONFIDENCE_LIKELY);
}

static enum record_state record_state_by_code(struct explorer *explorer, const struct site *site,
                                              const struct code *code, uint64_t address)
{
    const struct architecture *architecture = site->architecture;
    const unsigned lr = architecture->lr;
    const bool has_lr = has_link_register(architecture);
    struct rule rule;
    if (analyse(explorer, site, code, address, &rule) == CONFIDENCE_PROVEN &&
        !register_in(rule.changed, architecture->generated_record.pointer))
        return has_lr && location_equals(rule.return_address, location_value(lr, 0)) ? RECORD_CALLER_IN_LR
                                                                                     : RECORD_CALLER_LOST;

    /* The frame pointer has been saved, but no rule shows whether it has been set yet. */
    const struct replay_query query = {
        .goal = {address, architecture->isa}, .start = code->address, .stops_when_linked = true};
    struct replayed replayed;
    replay(explorer, code, &query, &replayed);
    if (replayed.confidence < CONFIDENCE_PROVEN || replayed_is_linked(&replayed, code))
        return RECORD_LINKED;
    return has_lr && value_equals(replayed.machine.registers[lr], value_initial(lr)) ? RECORD_CALLER_IN_LR
                                                                                     : RECORD_CALLER_LOST;
}

enum record_state generated_record_state(struct explorer *explorer, const struct site *site)
{
    struct jit_function function;
    if (site->is_calling || !jit_find_function(site->binary->jit, site->offset, &function))
        return RECORD_LINKED;
    const uint64_t address = function.address + (site->offset - function.offset);
    const struct code code = {site->architecture, code_of(site, &function), function.address, NULL, NULL};
    return code.bytes.size ? record_state_by_code(explorer, site, &code, address)
                           : record_state_without_code(site->architecture, &function, address);
}
