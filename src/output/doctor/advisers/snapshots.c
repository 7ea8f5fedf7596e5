/* Why a walk through a snapshot fell short. */
#include "output/doctor/advisers/advisers.h"

#include "base/file.h"

#include <inttypes.h>

#define WITH_CHAINS "with 'unspool record --call-graph dwarf+fp' or 'perf record --call-graph fp'"

enum {
    MAX_DOUBTED_NAMES = 5,
};

/* The kernel's chain needs neither tables nor a copy of the stack. */
static void ask_for_chains(const struct consultation *c)
{
    if (!chains_can_be_whole(c))
        return;
    switch (c->finding->example.language) {
    case LANGUAGE_C:
        add_remedy(c, "c-chains", "Build with " C_FRAME_POINTERS ", and record " WITH_CHAINS);
        break;
    case LANGUAGE_GO:
        add_remedy(c, "go-chains", "Go keeps frame pointers, so record " WITH_CHAINS);
        break;
    case LANGUAGE_OCAML:
        add_remedy(c, "ocaml-chains", "Build with " OCAML_FRAME_POINTERS ", and record " WITH_CHAINS);
        break;
    case LANGUAGE_RUST:
        add_remedy(c, "rust-chains", "Build with " RUST_FRAME_POINTERS ", and record " WITH_CHAINS);
        break;
    }
}

static const char *last_function(const struct consultation *c)
{
    return c->finding->example.last_function ? c->finding->example.last_function : "[unknown]";
}

static void describe_truncation(const struct consultation *c, const struct snapshot_advice *snapshots)
{
    if (snapshots->were_shortened) {
        set_title(c, "The recorder cut snapshots short to keep up");
        set_detail(c,
                   "These stacks would have fitted into %" PRIu32 " bytes. A lower rate (-F) spares it that.",
                   snapshots->recorded_size);
        return;
    }
    set_title(c, "The stack is deeper than the snapshot of %" PRIu32 " bytes", snapshots->recorded_size);
    if (snapshots->is_guess)
        set_detail(c, "No sample shows where these stacks begin, so the size that they need is not known.");
    else if (snapshots->too_deep)
        set_detail(c,
                   "The deepest needs %" PRIu64 " bytes. No snapshot holds more than %d, so %" PRIu64
                   " of them would still be cut.",
                   snapshots->deepest, MAX_SNAPSHOT_SIZE, snapshots->too_deep);
    else
        set_detail(c, "The deepest needs %" PRIu64 " bytes.", snapshots->deepest);
}

void advise_truncated(const struct consultation *c)
{
    const struct snapshot_advice *snapshots = &c->report->diagnosis->snapshots;
    describe_truncation(c, snapshots);
    const char *recorder = resolver_recording(c->report->resolver)->perf_version;
    const bool is_ours = snapshots->is_unwound && recorder && strncmp(recorder, "unspool", 7) == 0;
    if (snapshots->size)
        add_remedy(c, "snapshot-size", "Record with --call-graph %s,%" PRIu32, is_ours ? "unwind" : "dwarf",
                   snapshots->size);
    if (snapshots->can_stitch && !c->report->options->stitch)
        add_remedy(c, "stitch",
                   "Add --stitch, to infer the missing callers from other samples of the same thread");
    ask_for_chains(c);
}

static bool lacks_debug_info(struct binary *binary)
{
    return !binary_debug_file(binary) && !elf_find_section(binary_code(binary), ".debug_info");
}

void advise_no_rule(const struct consultation *c)
{
    set_title(c, "%s has code without unwind tables", c->recorded->path);
    set_detail(c, "Its instructions did not show the caller either, as in %s.", last_function(c));
    if (c->recorded->kind != BINARY_FILE)
        return;
    if (language_of(c->finding->binary) == LANGUAGE_C) {
        add_remedy(c, "unwind-tables",
                   "If that code is compiled, build it with -fasynchronous-unwind-tables");
        add_remedy(c, "cfi-directives", "If it is written in assembly, give it .cfi directives");
        if (lacks_debug_info(c->finding->binary))
            ask_for_debug_file(c);
    }
    ask_for_chains(c);
}

/* A caller is refused when no call precedes it, so the wrong file need not be the one that is blamed. */
static void doubt_unverified_files(const struct consultation *c)
{
    struct buffer names = {0};
    size_t count = 0;
    array_for_each (use, &c->report->diagnosis->binaries) {
        const struct binary_identity *recorded = &use->binary->recorded;
        if (recorded->kind != BINARY_FILE || binary_state(use->binary) != BINARY_UNVERIFIED)
            continue;
        if (++count <= MAX_DOUBTED_NAMES)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", path_name(recorded->path));
    }
    if (count)
        add_remedy(c, "check-files",
                   "Check that the files without a recorded build-id are the ones that ran: %s%s",
                   buffer_string(&names), count > MAX_DOUBTED_NAMES ? " and others" : "");
    buffer_deinit(&names);
}

void advise_bad_memory(const struct consultation *c)
{
    set_title(c, "Stacks end in %s, and the cause is not known", c->recorded->path);
    set_detail(c, "Unwinding led to nothing that is surely a caller, as in %s.", last_function(c));
    doubt_unverified_files(c);
    ask_for_chains(c);
}

void advise_untouched_page(const struct consultation *c)
{
    set_title(c, "%s leaves a page of its stack untouched", c->recorded->path);
    set_detail(
        c,
        "The kernel's copy of a stack stops at a page that is not in memory, whatever the snapshot's size. "
        "Such a page was never touched, as in a large local buffer, or else is swapped out. A stack "
        "that ends in %s is an example.",
        last_function(c));
    if (c->recorded->kind == BINARY_FILE && language_of(c->finding->binary) == LANGUAGE_C)
        /* For arm64, gcc assumes a guard of 64 KB, and touches one page in sixteen. */
        add_remedy(
            c, "stack-clash", "Build it with -fstack-clash-protection%s, which touches each page of a frame",
            c->finding->example.arch == ARCH_ARM64 ? " --param=stack-clash-protection-guard-size=12" : "");
    ask_for_chains(c);
}

void advise_stack_switch(const struct consultation *c)
{
    const bool is_go = c->finding->example.language == LANGUAGE_GO;
    set_title(c, "%s makes a stack switch", c->recorded->path);
    set_detail(
        c, is_go ? "Go runs its scheduler, parts of its runtime, the vDSO and C code on a system stack. What "
                   "runtime.mcall and runtime.morestack call has no callers in any recording."
                 : "The callers are on another stack. A snapshot holds only one, whatever its size.");
    /* Go's table gives frames only in snapshots; without any, these are chains already. */
    if (!is_go || c->report->diagnosis->frames_via[SOURCE_PCLNTAB])
        ask_for_chains(c);
}

void advise_signal_stack(const struct consultation *c)
{
    set_title(c, "A signal handler ran on an alternate stack");
    set_detail(c, "That is a stack switch: the callers of the interrupted function are on the thread's usual "
                  "stack, which the snapshot does not hold.");
    ask_for_chains(c);
    if (c->finding->example.language != LANGUAGE_GO) /* its runtime insists on the flag */
        add_remedy(c, "no-onstack",
                   "Install the handler without SA_ONSTACK, unless it is there for stack overflows");
}
