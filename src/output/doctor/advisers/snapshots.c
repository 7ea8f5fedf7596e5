/* Why a walk through a snapshot fell short. */
#include "output/doctor/advisers/advisers.h"

#include "base/file.h"

#include <inttypes.h>

#define FRAME_POINTERS \
    "Build with -fno-omit-frame-pointer and record with --call-graph fp (not on 32-bit ARM)"

enum {
    MAX_DOUBTED_NAMES = 5,
};

void advise_truncated(const struct consultation *c)
{
    const struct snapshot_advice *snapshots = &c->report->diagnosis->snapshots;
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
    if (snapshots->size)
        add_remedy(c, "snapshot-size", "Record with --call-graph dwarf,%" PRIu32, snapshots->size);
    if (!c->report->options->stitch)
        add_remedy(c, "stitch",
                   "Add --stitch, to infer the missing callers from other samples of the same thread");
    if (snapshots->too_deep || !snapshots->size)
        add_remedy(c, "frame-pointers", FRAME_POINTERS);
}

static bool lacks_debug_info(struct binary *binary)
{
    return !binary_debug_file(binary) && !elf_find_section(binary_code(binary), ".debug_info");
}

void advise_no_rule(const struct consultation *c)
{
    set_title(c, "%s has code without unwind tables", c->recorded->path);
    set_detail(c, "Its instructions did not show the caller either.");
    if (c->recorded->kind != BINARY_FILE)
        return;
    add_remedy(c, "unwind-tables",
               "Build it with -fasynchronous-unwind-tables, and give its assembly code .cfi directives");
    if (lacks_debug_info(c->finding->binary))
        ask_for_debug_file(c);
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
    set_title(c, "Unwinding %s led to something that is no caller", c->recorded->path);
    set_detail(
        c,
        "Its tables are wrong there, the program switched stacks, or the kernel could not copy the stack.");
    doubt_unverified_files(c);
    if (c->recorded->kind == BINARY_FILE && lacks_debug_info(c->finding->binary))
        ask_for_debug_file(c);
    add_remedy(c, "cfi-directives",
               "Give hand-written assembly .cfi directives; a coroutine's entry needs .cfi_undefined for "
               "its return address");
}

void advise_stack_switch(const struct consultation *c)
{
    set_title(c, "%s makes a stack switch", c->recorded->path);
    set_detail(c, "The callers are on another stack. A snapshot holds only one, whatever its size.");
    add_remedy(c, "frame-pointers", FRAME_POINTERS);
}

void advise_signal_stack(const struct consultation *c)
{
    set_title(c, "A signal handler ran on an alternate stack");
    set_detail(c, "That is a stack switch: the callers of the interrupted function are on the thread's usual "
                  "stack, which the snapshot does not hold.");
    add_remedy(c, "frame-pointers", FRAME_POINTERS);
    add_remedy(c, "no-onstack",
               "Install the handler without SA_ONSTACK, unless it is there for stack overflows");
}
