#include "output/doctor/advice.h"

#include "base/file.h"
#include "jit/jit.h"
#include "profile/tally.h"

#include <inttypes.h>

#define SNAPSHOTS "Record stack snapshots, which need no frame pointers: --call-graph dwarf"
#define FRAME_POINTERS \
    "Build with -fno-omit-frame-pointer and record with --call-graph fp (not on 32-bit ARM)"

enum {
    DEFAULT_CHAIN_LIMIT = 127,
    MAX_DOUBTED_NAMES = 5,
};

/* What an adviser is given. */
struct consultation {
    struct advice *advice;
    const struct doctor_report *report;
    const struct finding *finding;
    const struct binary_identity *recorded; /* null if no binary is at fault */
};

#define set_title(consultation, ...) ((consultation)->advice->title = format_string(__VA_ARGS__))
#define set_detail(consultation, ...) ((consultation)->advice->detail = format_string(__VA_ARGS__))
#define add_remedy(consultation, ...) \
    array_push(&(consultation)->advice->remedies, format_string(__VA_ARGS__))

static void ask_for_vdso(const struct consultation *c)
{
    if (!c->recorded->is_32_bit)
        add_remedy(c, "Copy perf's build-id cache, ~/.debug, from the target and give it to --buildid-dir");
    add_remedy(c, "Record with 'unspool record', which puts the vDSO into the recording");
}

static void ask_for_file(const struct consultation *c)
{
    const struct binary *binary = c->finding->binary;
    c->advice->trail = binary_trail(binary, TRAIL_CODE);
    c->advice->wanted = c->recorded->build_id;
    if (c->recorded->kind == BINARY_VDSO) {
        ask_for_vdso(c);
        return;
    }
    const struct attempt *first = c->advice->trail->attempts.items;
    const int length = (int)binary_path_length(binary);
    if (first && is_at_recorded_path(binary, first) && strlen(first->place) > (size_t)length)
        add_remedy(c, "Copy the file that ran to %s", first->place);
    else
        add_remedy(c, "Copy the file that ran to DIR%.*s and add --sysroot DIR", length, c->recorded->path);
    if (c->recorded->build_id.size)
        add_remedy(c, "Put that build, under any name, into a folder and add --debug-dir FOLDER");
}

static void advise_missing(const struct consultation *c)
{
    set_title(c, "%s was not found", c->recorded->path);
    set_detail(c, binary_debug_file(c->finding->binary)
                      ? "Its debug file gives names, but unwinding needs the code too."
                      : "Its frames have no names, and cannot be unwound or checked.");
    ask_for_file(c);
}

static void advise_mismatch(const struct consultation *c)
{
    const struct attempt *refused = trail_mismatch(binary_trail(c->finding->binary, TRAIL_CODE));
    set_title(c, "%s was found, but is not the build that ran", c->recorded->path);
    if (c->recorded->build_id.size) {
        set_detail(c, "Its names and unwind tables would be wrong, so it is not used.");
        c->advice->found = refused->build_id;
    } else {
        set_detail(c, "The recording has no build-id for it, and what else it has speaks against the file.");
    }
    ask_for_file(c);
    if (refused->verdict == VERDICT_OTHER_INODE || refused->verdict == VERDICT_NEWER)
        add_remedy(c, "If this is a true copy of the file that ran, vouch for it with --sysroot /");
}

static void advise_truncated(const struct consultation *c)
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
        add_remedy(c, "Record with --call-graph dwarf,%" PRIu32, snapshots->size);
    if (!c->report->options->stitch)
        add_remedy(c, "Add --stitch, to infer the missing callers from other samples of the same thread");
    if (snapshots->too_deep || !snapshots->size)
        add_remedy(c, FRAME_POINTERS);
}

static void ask_for_debug_file(const struct consultation *c)
{
    const struct elf_image *code = binary_code(c->finding->binary);
    c->advice->trail = binary_trail(c->finding->binary, TRAIL_DEBUG);
    c->advice->wanted = code ? code->build_id : (struct build_id){0};
    if (c->advice->wanted.size)
        add_remedy(c, "Put its debug file or its unstripped build into a folder and add --debug-dir FOLDER");
    else
        add_remedy(c, "It has no build-id, so put its unstripped build in its place; link with "
                      "-Wl,--build-id in future");
}

static bool lacks_debug_info(struct binary *binary)
{
    return !binary_debug_file(binary) && !elf_find_section(binary_code(binary), ".debug_info");
}

static void advise_no_rule(const struct consultation *c)
{
    set_title(c, "%s has code without unwind tables", c->recorded->path);
    set_detail(c, "Its instructions did not show the caller either.");
    if (c->recorded->kind != BINARY_FILE)
        return;
    add_remedy(c, "Build it with -fasynchronous-unwind-tables, and give its assembly code .cfi directives");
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
        add_remedy(c, "Check that the files without a recorded build-id are the ones that ran: %s%s",
                   buffer_string(&names), count > MAX_DOUBTED_NAMES ? " and others" : "");
    buffer_deinit(&names);
}

static void advise_bad_memory(const struct consultation *c)
{
    set_title(c, "Unwinding %s led to something that is no caller", c->recorded->path);
    set_detail(
        c,
        "Its tables are wrong there, the program switched stacks, or the kernel could not copy the stack.");
    doubt_unverified_files(c);
    if (c->recorded->kind == BINARY_FILE && lacks_debug_info(c->finding->binary))
        ask_for_debug_file(c);
    add_remedy(c, "Give hand-written assembly .cfi directives; a coroutine's entry needs .cfi_undefined for "
                  "its return address");
}

static void advise_stack_switch(const struct consultation *c)
{
    set_title(c, "%s makes a stack switch", c->recorded->path);
    set_detail(c, "The callers are on another stack. A snapshot holds only one, whatever its size.");
    add_remedy(c, FRAME_POINTERS);
}

static void advise_signal_stack(const struct consultation *c)
{
    set_title(c, "A signal handler ran on an alternate stack");
    set_detail(c, "That is a stack switch: the callers of the interrupted function are on the thread's usual "
                  "stack, which the snapshot does not hold.");
    add_remedy(c, FRAME_POINTERS);
    add_remedy(c, "Install the handler without SA_ONSTACK, unless it is there for stack overflows");
}

static void advise_no_frame_pointers(const struct consultation *c)
{
    set_title(c, "%s has code without frame pointers", c->recorded->path);
    set_detail(c, "The kernel's walk skips the callers of such code, or ends there.");
    add_remedy(c, SNAPSHOTS);
    if (c->recorded->kind == BINARY_FILE)
        add_remedy(c, "Build it with -fno-omit-frame-pointer");
}

static void advise_leaf_gap(const struct consultation *c)
{
    set_title(c, "A function of %s was sampled while it had no frame record", c->recorded->path);
    set_detail(c, "The kernel's walk then skips its caller, which shows as [gap].");
    add_remedy(c, SNAPSHOTS);
    if (c->recorded->kind == BINARY_FILE)
        add_remedy(c, "Build it with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer; prologues will "
                      "still have gaps");
}

static void advise_no_link_register(const struct consultation *c)
{
    set_title(c, "The link register was not recorded");
    set_detail(
        c,
        "It alone holds the caller of a function that has no frame record, which therefore shows as [gap].");
    add_remedy(c, "Add --user-regs=lr to perf record");
    add_remedy(c, "Record with 'unspool record', which always samples it");
}

static void advise_frame_layout(const struct consultation *c)
{
    set_title(c, "The kernel cannot walk these 32-bit ARM frames");
    set_detail(c, "It knows only the APCS layout, which no compiler emits unless asked to.");
    add_remedy(c, SNAPSHOTS);
    add_remedy(c, "Build everything with gcc -marm -mapcs-frame -fno-omit-frame-pointer");
}

static void advise_depth_limit(const struct consultation *c)
{
    const uint32_t given = c->report->options->max_stack, limit = given ? given : DEFAULT_MAX_STACK;
    set_title(c, "The stack has more frames than the limit of %" PRIu32, limit);
    add_remedy(c, "Raise it: --max-stack %" PRIu64, MAX((uint64_t)limit * 2, DEFAULT_MAX_STACK));
}

static void advise_kernel_limit(const struct consultation *c)
{
    const uint32_t recorded = c->report->diagnosis->chain_limit,
                   limit = recorded ? recorded : DEFAULT_CHAIN_LIMIT;
    set_title(c, "The kernel stopped its walk at %" PRIu32 " frames", limit);
    add_remedy(c, "Before recording, on the target: sysctl kernel.perf_event_max_stack=%" PRIu32,
               MIN((limit + 1) * 8, 8000));
}

static void advise_not_recorded(const struct consultation *c)
{
    set_title(c, "No user call stack was recorded");
    add_remedy(c, "Record with --call-graph dwarf");
    add_remedy(c, "If all code has frame pointers, record with --call-graph fp, which costs far less");
}

static void advise_unmapped(const struct consultation *c)
{
    set_title(c, "An address lies in no recorded mapping");
    set_detail(c, "The record of the mapping was lost, or the recorder could not read /proc/PID/maps of a "
                  "process that was already running. A few such samples are normal: during exec, the "
                  "registers are still those of the previous program.");
    add_remedy(c, "Record as root, with a larger buffer (-m) and with --proc-map-timeout 5000");
}

static void advise_stripped(const struct consultation *c)
{
    set_title(c, "%s has functions without names", c->recorded->path);
    if (binary_debug_file(c->finding->binary)) {
        set_detail(c, "Its debug file does not name them either.");
        add_remedy(c, "Link it without -s and -x, and give its assembly functions .type and .size");
        return;
    }
    set_detail(c, "It is stripped, and no debug file was found.");
    ask_for_debug_file(c);
    if (binary_code(c->finding->binary)->build_id.size)
        add_remedy(c, "For a distribution's package, install its debug package or set DEBUGINFOD_URLS");
}

static void advise_kernel_names(const struct consultation *c)
{
    struct binary *kernel = binary_set_kernel(resolver_binaries(c->report->resolver));
    c->advice->trail = kernel ? binary_trail(kernel, TRAIL_KALLSYMS) : NULL;
    set_title(c, "Kernel code has no names");
    if (kernel && (trail_taken(c->advice->trail) || binary_code(kernel)))
        set_detail(
            c,
            "The symbols found do not cover it: it may be a module or a BPF program that was loaded later.");
    else if (kernel)
        c->advice->wanted = kernel->recorded.build_id;
    add_remedy(c, "On the target, as root: cat /proc/kallsyms >kallsyms; then add --kallsyms kallsyms");
    add_remedy(c, "Give that kernel's System.map to --kallsyms, or its vmlinux to --vmlinux");
}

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

static void advise_generated_names(const struct consultation *c)
{
    set_title(c, "%s has no names", runtimes[c->finding->runtime].code);
    const char *dump = jit_missing_dump(c->finding->binary->jit);
    if (dump) {
        set_detail(c, "Process %" PRId32 " described it in a jitdump, which was not found.",
                   c->recorded->pid);
        add_remedy(c, "Copy %s from the target into a folder and add --jit-dir FOLDER", dump);
        return;
    }
    set_detail(
        c, "It runs in anonymous memory, as in process %" PRId32 ", and no perf map or jitdump describes it.",
        c->recorded->pid);
    add_remedy(c, "%s", runtimes[c->finding->runtime].for_names);
    add_remedy(c,
               "If that was done, copy /tmp/perf-%" PRId32
               ".map from the target into a folder and add --jit-dir FOLDER",
               c->recorded->pid);
}

static void advise_generated_frames(const struct consultation *c)
{
    set_title(c, "%s could not be unwound", runtimes[c->finding->runtime].code);
    set_detail(c, "It had neither a frame record nor unwind data, as in process %" PRId32 ".",
               c->recorded->pid);
    add_remedy(c, "%s", runtimes[c->finding->runtime].for_frames);
}

static void advise_lost(const struct consultation *c)
{
    set_title(c, "Samples were lost while recording");
    set_detail(
        c, "The recorder did not empty the kernel's buffer in time, so busy moments count for too little.");
    add_remedy(c, "Record with a larger buffer: -m 32M");
    add_remedy(c, "Record less: a lower rate (-F) or smaller snapshots");
}

void advice_init(struct advice *advice, const struct doctor_report *report, const struct finding *finding)
{
    static const struct {
        const char *word;
        void (*advise)(const struct consultation *consultation);
    } problems[PROBLEM_COUNT] = {
        [PROBLEM_MISSING] = {"binary-missing", advise_missing},
        [PROBLEM_MISMATCH] = {"binary-mismatch", advise_mismatch},
        [PROBLEM_TRUNCATED] = {"truncated", advise_truncated},
        [PROBLEM_NO_RULE] = {"no-rule", advise_no_rule},
        [PROBLEM_BAD_MEMORY] = {"bad-memory", advise_bad_memory},
        [PROBLEM_NO_FRAME_POINTERS] = {"no-frame-pointers", advise_no_frame_pointers},
        [PROBLEM_LEAF_GAP] = {"leaf-gap", advise_leaf_gap},
        [PROBLEM_NO_LINK_REGISTER] = {"no-link-register", advise_no_link_register},
        [PROBLEM_FRAME_LAYOUT] = {"frame-layout", advise_frame_layout},
        [PROBLEM_DEPTH_LIMIT] = {"depth-limit", advise_depth_limit},
        [PROBLEM_KERNEL_LIMIT] = {"kernel-limit", advise_kernel_limit},
        [PROBLEM_NOT_RECORDED] = {"not-recorded", advise_not_recorded},
        [PROBLEM_UNMAPPED] = {"unmapped", advise_unmapped},
        [PROBLEM_STRIPPED] = {"stripped", advise_stripped},
        [PROBLEM_KERNEL_NAMES] = {"kernel-names", advise_kernel_names},
        [PROBLEM_GENERATED_NAMES] = {"jit-names", advise_generated_names},
        [PROBLEM_GENERATED_FRAMES] = {"jit-frames", advise_generated_frames},
        [PROBLEM_LOST] = {"lost", advise_lost},
        [PROBLEM_STACK_SWITCH] = {"stack-switch", advise_stack_switch},
        [PROBLEM_SIGNAL_STACK] = {"signal-stack", advise_signal_stack},
    };
    *advice = (struct advice){.word = problems[finding->problem].word};
    const struct consultation consultation = {advice, report, finding,
                                              finding->binary ? &finding->binary->recorded : NULL};
    problems[finding->problem].advise(&consultation);
}

void advice_deinit(struct advice *advice)
{
    free(advice->title);
    free(advice->detail);
    array_for_each (remedy, &advice->remedies)
        free(*remedy);
    array_deinit(&advice->remedies);
}

uint64_t finding_whole(const struct doctor_report *report, const struct finding *finding)
{
    const struct resolver_summary *summary = resolver_summary(report->resolver);
    return finding->problem == PROBLEM_LOST ? add_weights(summary->sample_records, summary->lost)
                                            : summary->samples;
}

const char *binary_use_state(const struct binary_use *use)
{
    static const char *const words[] = {
        [BINARY_VERIFIED] = "verified",
        [BINARY_UNVERIFIED] = "unverified",
        [BINARY_MISSING] = "missing",
        [BINARY_MISMATCH] = "mismatch",
    };
    const enum binary_kind kind = use->binary->recorded.kind;
    if (kind == BINARY_FILE || kind == BINARY_VDSO || binary_code(use->binary))
        return words[binary_state(use->binary)];
    if (kind == BINARY_SIGPAGE || kind == BINARY_KSYMBOL || kind == BINARY_SPECIAL)
        return "no-file";
    return use->unnamed_samples < use->samples ? "names-only" : words[binary_state(use->binary)];
}

bool is_at_recorded_path(const struct binary *binary, const struct attempt *attempt)
{
    const struct span place = span_of_string(attempt->place);
    const struct span path = {(const uint8_t *)binary->recorded.path, binary_path_length(binary)};
    return span_equals(span_from(place, place.size - path.size), path);
}
