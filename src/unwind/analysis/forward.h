/* Finds a rule by following the code onward: to a return, to a tail call, or to a call that a table
 * describes. Every table is true at a call, so that last case carries a table's truth into prologues. */
#pragma once

#include "unwind/analysis/explorer.h"
#include "unwind/rule.h"

struct forward_query {
    struct position at;
    bool is_return_address;
    bool callee_returns; /* so that what follows its call is surely the same function */
    struct predication predication;
    bool uses_tables;
    uint64_t function_end;    /* zero if unknown */
    bool may_be_hand_written; /* and no CFI describes it, so that frames count that no compiler builds */
};

struct forward_finding {
    enum confidence confidence;
    bool met_return; /* rather than a tail call or a table */
    /* The function makes calls without saving its return address, as clang's do that never return. Whether
     * the link register still holds it cannot be told. */
    bool discards_link_register;
};

struct forward_finding analyse_forward(struct explorer *explorer, const struct code *code,
                                       const struct forward_query *query, struct rule *rule);

/* Tables are true at calls, but for those that this finds. `rule` is what the table says there. */
bool is_call_misdescribed(const struct code *code, struct position return_address, const struct rule *rule);

/* Whether a machine that has just returned goes to a place where its return address can have been. */
bool returns_to_saved_address(const struct architecture *architecture, const struct path *path,
                              const struct machine *returned);
