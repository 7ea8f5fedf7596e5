/* Code that a JIT compiler made. */
#include "output/doctor/advisers/advisers.h"

#include "jit/jit.h"

#include <inttypes.h>

void advise_generated_names(const struct consultation *c)
{
    set_title(c, "%s has no names", c->finding->runtime->code);
    const char *dump = jit_missing_dump(c->finding->binary->jit);
    if (dump) {
        set_detail(c, "Process %" PRId32 " described it in a jitdump, which was not found.",
                   c->recorded->pid);
        add_remedy(c, "copy-jitdump", "Copy %s from the target into a folder and add --jit-dir FOLDER", dump);
        return;
    }
    set_detail(
        c, "It runs in anonymous memory, as in process %" PRId32 ", and no perf map or jitdump describes it.",
        c->recorded->pid);
    add_remedy(c, c->finding->runtime->word, "%s", c->finding->runtime->for_names);
    add_remedy(c, "copy-perf-map",
               "If that was done, copy /tmp/perf-%" PRId32
               ".map from the target into a folder and add --jit-dir FOLDER",
               c->recorded->pid);
}

void advise_generated_frames(const struct consultation *c)
{
    set_title(c, "%s could not be unwound", c->finding->runtime->code);
    set_detail(c, "It had neither a frame record nor unwind data, as in process %" PRId32 ".",
               c->recorded->pid);
    if (c->finding->runtime->for_frames)
        add_remedy(c, c->finding->runtime->word, "%s", c->finding->runtime->for_frames);
}
