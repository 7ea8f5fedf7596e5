/* Code that a JIT compiler made. */
#include "output/doctor/advisers/advisers.h"

#include "jit/jit.h"

#include <inttypes.h>

static const struct {
    const char *code, *for_names, *for_frames;
} runtimes[] = {
    [RUNTIME_UNKNOWN] = {"Generated code", "Have the runtime write /tmp/perf-PID.map or a jitdump",
                         "Have the runtime keep frame pointers, or put unwind data into a jitdump"},
    [RUNTIME_NODE] = {"JavaScript code", "Run node with --perf-basic-prof",
                      "Run node with --perf-prof --perf-prof-unwinding-info, and record with -k mono"},
    [RUNTIME_JVM] =
        {"Java code",
         "Run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
         "Run java with -XX:+PreserveFramePointer"},
    [RUNTIME_PYTHON] = {"Python code", "Run python 3.12 or later with -X perf",
                        "Run python 3.13 or later with -X perf_jit, and record with -k mono"},
};

void advise_generated_names(const struct consultation *c)
{
    set_title(c, "%s has no names", runtimes[c->finding->runtime].code);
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
    add_remedy(c, "runtime-names", "%s", runtimes[c->finding->runtime].for_names);
    add_remedy(c, "copy-perf-map",
               "If that was done, copy /tmp/perf-%" PRId32
               ".map from the target into a folder and add --jit-dir FOLDER",
               c->recorded->pid);
}

void advise_generated_frames(const struct consultation *c)
{
    set_title(c, "%s could not be unwound", runtimes[c->finding->runtime].code);
    set_detail(c, "It had neither a frame record nor unwind data, as in process %" PRId32 ".",
               c->recorded->pid);
    add_remedy(c, "runtime-frames", "%s", runtimes[c->finding->runtime].for_frames);
}
