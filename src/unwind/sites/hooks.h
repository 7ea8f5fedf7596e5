/* What the search for a site's rules asks of an architecture. A hook that is marked optional may be null. */
#pragma once

#include "unwind/sites/analysed_rules.h"
#include "unwind/sites/generated_code.h"

struct site_hooks {
    /* Whether some compiler's table can be wrong at such a site, so that its code must be analysed too. */
    bool (*doubts_table)(const struct rule_search *search);
    /* Adds the rules for such a site with CFI or SFrame. None deserves more than `cap`. */
    void (*check_cfi)(const struct rule_search *search, struct position at, enum confidence cap);
    /* Optional: whether the rule would go through the frame record, had its function linked one. */
    bool (*shows_link)(const struct rule *rule);

    /* For generated code whose bytes are not known, interrupted perhaps before it has linked its record, or
     * after it has unlinked it. Following the frame pointer would then skip its caller. */

    /* Optional: adds rules for that case. Only the sample can tell, so they carry their own test. */
    void (*add_unlinked_rules)(const struct generated_site *generated);
    /* A chain comes without the stack, so only the distance from the function's start can tell. */
    enum record_state (*record_state_without_code)(const struct generated_site *generated);
};
