/* Files that are missing, wrong or stripped. */
#include "output/doctor/advisers/advisers.h"

static void ask_for_vdso(const struct consultation *c)
{
    if (!c->recorded->is_32_bit)
        add_remedy(c, "buildid-dir",
                   "Copy perf's build-id cache, ~/.debug, from the target and give it to --buildid-dir");
    add_remedy(c, "record-vdso", "Record with 'unspool record', which puts the vDSO into the recording");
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
        add_remedy(c, "copy-file", "Copy the file that ran to %s", first->place);
    else
        add_remedy(c, "sysroot", "Copy the file that ran to DIR%.*s and add --sysroot DIR", length,
                   c->recorded->path);
    if (c->recorded->build_id.size)
        add_remedy(c, "debug-dir",
                   "Put that build, under any name, into a folder and add --debug-dir FOLDER");
}

void advise_missing(const struct consultation *c)
{
    set_title(c, "%s was not found", c->recorded->path);
    set_detail(c, binary_debug_file(c->finding->binary)
                      ? "Its debug file gives names, but unwinding needs the code too."
                      : "Its frames have no names, and cannot be unwound or checked.");
    ask_for_file(c);
}

void advise_mismatch(const struct consultation *c)
{
    const struct attempt *refused = trail_mismatch(binary_trail(c->finding->binary, TRAIL_CODE));
    if (refused->verdict == VERDICT_SHARED_PATH) {
        set_title(c, "%s stands for several files, as in two containers", c->recorded->path);
        set_detail(c, "Their mappings have no build-ids, and nothing shows which of them the file found is.");
        add_remedy(c, "buildid-mmap", "Record with unspool record, or with perf record --buildid-mmap");
        return;
    }
    set_title(c, "%s was found, but is not the build that ran", c->recorded->path);
    if (c->recorded->build_id.size) {
        set_detail(c, "Its names and unwind tables would be wrong, so it is not used.");
        c->advice->found = refused->build_id;
    } else {
        set_detail(c, "The recording has no build-id for it, and what else it has speaks against the file.");
    }
    ask_for_file(c);
    if (refused->verdict == VERDICT_OTHER_INODE || refused->verdict == VERDICT_NEWER)
        add_remedy(c, "vouch", "If this is a true copy of the file that ran, vouch for it with --sysroot /");
}

void ask_for_debug_file(const struct consultation *c)
{
    const struct elf_image *code = binary_code(c->finding->binary);
    c->advice->trail = binary_trail(c->finding->binary, TRAIL_DEBUG);
    c->advice->wanted = code ? code->build_id : (struct build_id){0};
    add_remedy(c, "debug-file", "Put its %sunstripped build into a folder and add --debug-dir FOLDER",
               c->advice->wanted.size ? "debug file or its " : "");
}

void advise_stripped(const struct consultation *c)
{
    set_title(c, "%s has functions without names", c->recorded->path);
    if (binary_debug_file(c->finding->binary)) {
        set_detail(c, "Its debug file does not name them either.");
        if (language_of(c->finding->binary) == LANGUAGE_C)
            add_remedy(c, "keep-symbols",
                       "Link it without -s and -x, and give its assembly functions .type and .size");
        return;
    }
    set_detail(c, "It is stripped, and no debug file was found.");
    ask_for_debug_file(c);
    if (binary_code(c->finding->binary)->build_id.size) {
        add_remedy(c, "debug-package",
                   "For a distribution's package, install its debug package here or in the sysroot");
        add_remedy(c, "debuginfod", "Set DEBUGINFOD_URLS to a server that has it");
    }
}

void advise_kernel_names(const struct consultation *c)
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
    add_remedy(c, "kallsyms",
               "On the target, as root: cat /proc/kallsyms >kallsyms; then add --kallsyms kallsyms");
    add_remedy(c, "kernel-files", "Give that kernel's System.map to --kallsyms, or its vmlinux to --vmlinux");
}
