/* All unwind tables of a binary behind one question. Any thread may ask; each table is indexed on first need.
 */
#pragma once

#include "unwind/rule.h"

/* The range that one entry of a table covers. */
struct table_entry {
    uint64_t start, end;
    bool is_one_function; /* or one part of a function. An exidx entry may hold more. */
};

/* Asks .eh_frame, .debug_frame, SFrame and .ARM.exidx, in that order. `rule` may be null. */
bool tables_find(struct binary *binary, uint64_t address, struct table_entry *entry, struct rule *rule);
