#include "symbol/go_chain.h"

enum {
    MAX_INLINED_CALLS = 256,
};

void go_chain_find(const struct pclntab *table, const struct symbol_options *options, uint64_t address,
                   struct source_chain *chain)
{
    struct go_function function;
    if (!pclntab_find(table, address, &function))
        return;
    for (int depth = 0; depth < MAX_INLINED_CALLS; depth++) {
        struct go_inlined_call call;
        const enum go_inlining inlining = pclntab_inlined_call(table, &function, address, &call);
        if (inlining == GO_INLINING_UNKNOWN)
            break;
        struct source_frame frame = {0};
        if (options->lines && !pclntab_line(table, &function, address, &frame.file, &frame.line))
            frame.file = NULL;
        const bool is_last = inlining == GO_NOT_INLINED || !options->inline_frames;
        if (!is_last)
            frame.function = frame.linkage_name = call.function;
        array_push(&chain->frames, frame);
        if (is_last)
            return;
        address = call.call;
    }
    chain->frames.count = 0;
}
