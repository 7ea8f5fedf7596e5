/* Go. */
#include "unwind/analysis/replay.h"
#include "unwind/analysis/straight_run.h"
#include "unwind/runtime.h"
#include "unwind/sites/site.h"
#include "unwind/tables/tables.h"

enum {
    FUNCTION_ALIGNMENT = 16,
    PROLOGUE_REACH = 16,
};

/* A goroutine returns to just past the leading nop of runtime.goexit, which looks like a return address
 * within that function. */
static bool is_in_goexit(const struct site_code *located)
{
    const struct code *code = &located->code;
    const struct position before = {located->at.address - isa_alignment(code->architecture->isa),
                                    located->at.isa};
    struct instruction first, second;
    if (!code_decode(code, before, &first) || first.flow != FLOW_NEXT ||
        !code_decode(code, located->at, &second) || second.flow != FLOW_CALL)
        return false;
    struct table_entry entry;
    return tables_find(code->module, located->at.address, &entry, NULL)
               ? entry.start == before.address
               : first.is_padding && before.address % FUNCTION_ALIGNMENT == 0;
}

static void classify(const struct site_context *context)
{
    if (context->site->role == ROLE_NONE && is_in_goexit(context->located))
        context->site->role = ROLE_SENTINEL;
}

/* Go's CFI follows sp through a prologue that links a record, and never mentions the frame pointer. */
static bool table_hides_record(const struct site_code *located, uint64_t start)
{
    const struct code *code = &located->code;
    struct straight_run run;
    straight_run_start(&run, code, (struct position){start, code->architecture->isa});
    for (;;) {
        if (!straight_run_next(&run))
            return false;
        if (machine_is_linked(&run.machine, code))
            break;
        if (run.count > PROLOGUE_REACH || ends_block(&run.instruction) || is_call(&run.instruction))
            return false;
    }
    struct table_entry entry;
    struct rule rule;
    return tables_find(code->module, run.at.address, &entry, &rule) &&
           rule.return_address.kind == LOCATION_MEMORY && rule.cfa.offset > code->architecture->word_size &&
           !register_in(rule.changed, code->architecture->record.pointer);
}

static bool has_hidden_record(struct explorer *explorer, const struct site *site,
                              const struct site_code *located)
{
    struct table_entry entry;
    if (!tables_find(site->module, located->blamed, &entry, NULL) || !entry.is_one_function ||
        !table_hides_record(located, entry.start))
        return false;
    const struct replay_query query = {located->at, site->is_calling, .start = entry.start,
                                       .stops_when_linked = site->is_calling};
    struct replayed replayed;
    replay(explorer, &located->code, &query, &replayed);
    return replayed_is_linked(&replayed, &located->code);
}

static void examine_record(const struct site_context *context)
{
    struct site *site = context->site;
    if (site->record_state != RECORD_ROOT && site->record_state != RECORD_LINKED &&
        has_hidden_record(context->explorer, site, context->located)) {
        site->record_state = RECORD_LINKED;
        site->clobbers_frame_pointer = false;
    }
}

const struct runtime go_runtime = {.name = "go", .classify = classify, .examine_record = examine_record};
