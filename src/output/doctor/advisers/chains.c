/* Why the kernel's frame-pointer chain fell short. */
#include "output/doctor/advisers/advisers.h"

#include <inttypes.h>

#define SNAPSHOTS "Record stack snapshots, which need no frame pointers: --call-graph dwarf"

enum {
    DEFAULT_CHAIN_LIMIT = 127,
};

void advise_no_frame_pointers(const struct consultation *c)
{
    set_title(c, "%s has code without frame pointers", c->recorded->path);
    set_detail(c, "The kernel's walk skips the callers of such code, or ends there.");
    add_remedy(c, "snapshots", SNAPSHOTS);
    if (c->recorded->kind == BINARY_FILE)
        add_remedy(c, "frame-pointers", "Build it with -fno-omit-frame-pointer");
}

void advise_leaf_gap(const struct consultation *c)
{
    set_title(c, "A function of %s was sampled while it had no frame record", c->recorded->path);
    set_detail(c, "The kernel's walk then skips its caller, which shows as [gap].");
    add_remedy(c, "snapshots", SNAPSHOTS);
    if (c->recorded->kind == BINARY_FILE)
        add_remedy(c, "leaf-frame-pointers",
                   "Build it with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer; prologues will "
                   "still have gaps");
}

void advise_no_link_register(const struct consultation *c)
{
    set_title(c, "The link register was not recorded");
    set_detail(
        c,
        "It alone holds the caller of a function that has no frame record, which therefore shows as [gap].");
    add_remedy(c, "user-regs", "Add --user-regs=lr to perf record");
    add_remedy(c, "record-lr", "Record with 'unspool record', which always samples it");
}

void advise_frame_layout(const struct consultation *c)
{
    set_title(c, "The kernel cannot walk these 32-bit ARM frames");
    set_detail(c, "It knows only the APCS layout, which no compiler emits unless asked to.");
    add_remedy(c, "snapshots", SNAPSHOTS);
    add_remedy(c, "apcs-frames", "Build everything with gcc -marm -mapcs-frame -fno-omit-frame-pointer");
}

void advise_kernel_limit(const struct consultation *c)
{
    const uint32_t recorded = c->report->diagnosis->chain_limit,
                   limit = recorded ? recorded : DEFAULT_CHAIN_LIMIT;
    set_title(c, "The kernel stopped its walk at %" PRIu32 " frames", limit);
    add_remedy(c, "sysctl-max-stack",
               "Before recording, on the target: sysctl kernel.perf_event_max_stack=%" PRIu32,
               MIN((limit + 1) * 8, 8000));
}
