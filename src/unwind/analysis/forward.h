/* Finds a rule by following the code onward: to a return, to a tail call, or to a call that a table
 * describes. Every table is true at a call, so that last case carries a table's truth into prologues. */
#pragma once

#include "unwind/analysis/explorer.h"
#include "unwind/rule.h"

struct forward_query {
    struct position at;
    bool is_return_address;
    bool callee_returns;     /* so that what follows its call is surely the same function */
    uint8_t it_state, holds; /* as in struct path */
    bool uses_tables;
    uint64_t function_end; /* zero if unknown */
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
