/* Go always has its tables and, on 64-bit architectures, frame pointers. No C compiler's flag applies to it.
 */
#include "output/doctor/advisers/advisers.h"

static void drop_remedies_for_c(struct advice *advice)
{
    static const char *const kept_words[] = {"snapshots", "snapshot-size", "stitch", "check-files"};
    size_t count = 0;
    array_for_each (remedy, &advice->remedies) {
        bool is_kept = false;
        for (size_t i = 0; i < COUNT_OF(kept_words); i++)
            is_kept |= strcmp(remedy->word, kept_words[i]) == 0;
        if (is_kept)
            advice->remedies.items[count++] = *remedy;
        else
            free(remedy->text);
    }
    advice->remedies.count = count;
}

void adapt_to_go(const struct consultation *c)
{
    const char *detail = NULL;
    bool chains_help = false;
    switch (c->finding->problem) {
    case PROBLEM_STACK_SWITCH:
        detail = "Go runs its scheduler, parts of its runtime, the vDSO and C code on a system stack. What "
                 "runtime.mcall and runtime.morestack call has no callers in any recording.";
        chains_help = c->report->diagnosis->frames_via[SOURCE_PCLNTAB] > 0;
        break;
    case PROBLEM_SIGNAL_STACK:
    case PROBLEM_TRUNCATED:
        chains_help = true;
        break;
    case PROBLEM_FRAME_LAYOUT:
        detail = "Go keeps no frame pointers there.";
        break;
    case PROBLEM_NO_RULE:
    case PROBLEM_BAD_MEMORY:
    case PROBLEM_NO_FRAME_POINTERS:
    case PROBLEM_LEAF_GAP:
        break;
    default:
        return;
    }
    drop_remedies_for_c(c->advice);
    if (detail) {
        free(c->advice->detail);
        set_detail(c, "%s", detail);
    }
    if (chains_help && c->finding->go_has_frame_pointers)
        add_remedy(c, "go-chains",
                   "Record with --call-graph fp: Go keeps frame pointers, which lead across stacks");
}
