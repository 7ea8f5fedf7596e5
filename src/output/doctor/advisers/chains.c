/* Why the kernel's frame-pointer chain fell short. */
#include "output/doctor/advisers/advisers.h"

#include <inttypes.h>

#define SNAPSHOTS "Record stack snapshots, which need no frame pointers: --call-graph dwarf"

enum {
    DEFAULT_CHAIN_LIMIT = 127,
};

bool chains_can_be_whole(const struct consultation *c)
{
    const enum arch arch = c->finding->example.arch;
    return arch != ARCH_ARM && arch != ARCH_RISCV64 &&
           (arch != ARCH_I386 || c->finding->example.language != LANGUAGE_GO);
}

void advise_no_frame_pointers(const struct consultation *c)
{
    set_title(c, "%s has code without frame pointers", c->recorded->path);
    set_detail(c, "The kernel's walk skips the callers of such code, or ends there.");
    add_remedy(c, "snapshots", SNAPSHOTS);
    if (c->recorded->kind != BINARY_FILE || !chains_can_be_whole(c))
        return;
    switch (language_of(c->finding->binary)) {
    case LANGUAGE_C:
        add_remedy(c, "c-frame-pointers", "Build it with " C_FRAME_POINTERS);
        break;
    case LANGUAGE_GO:
        break;
    case LANGUAGE_OCAML:
        add_remedy(c, "ocaml-frame-pointers", "Build it with " OCAML_FRAME_POINTERS);
        break;
    case LANGUAGE_RUST:
        add_remedy(c, "rust-frame-pointers", "Build it with " RUST_FRAME_POINTERS);
        break;
    }
}

void advise_leaf_gap(const struct consultation *c)
{
    set_title(c, "A function of %s was sampled while it had no frame record", c->recorded->path);
    set_detail(c, "The kernel's walk then skips its caller, which shows as [gap].");
    add_remedy(c, "snapshots", SNAPSHOTS);
    const enum arch arch = c->finding->example.arch;
    /* gcc 12 takes these flags too, but still makes no record in a leaf that needs no stack. */
    if (c->recorded->kind == BINARY_FILE && (arch == ARCH_X86_64 || arch == ARCH_I386) &&
        language_of(c->finding->binary) == LANGUAGE_C)
        add_remedy(c, "leaf-frame-pointers",
                   "Build it with clang " C_FRAME_POINTERS
                   " -mno-omit-leaf-frame-pointer; prologues will still have gaps");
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
    set_detail(c, c->finding->example.language == LANGUAGE_GO
                      ? "Go keeps no frame pointers there."
                      : "It knows only the APCS layout, which no compiler emits unless asked to.");
    add_remedy(c, "snapshots", SNAPSHOTS);
    if (c->finding->example.language == LANGUAGE_C)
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
