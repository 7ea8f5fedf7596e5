#include "record/capture/kernel.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "record/capture/bpf.h"
#include "record/capture/kallsyms.h"
#include "record/capture/kernel_modules.h"
#include "record/system/machine.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    RECENT_SLOTS = 4096,
    PIECE_SIZE = 16 << 10, /* far enough below EMBEDDED_MAX_SIZE for one more function's names */
    CHECK_GAP = 100000000, /* nanoseconds */
};

struct kernel_capture {
    struct stream *stream;
    struct kallsyms symbols;
    bool is_readable, is_described;
    struct kallsyms_reading *reading; /* null unless one is under way */
    struct table waiting;             /* for its end, by address: the time at which it was first met */
    module_list modules;
    struct bpf_capture bpf;
    uint64_t next_check;
    struct buffer lines;           /* to embed next */
    uint64_t recent[RECENT_SLOTS]; /* addresses whose symbols have been given */
};

static void embed_lines(struct kernel_capture *kernel)
{
    const struct embedded piece = {.kind = EMBEDDED_KIND_KALLSYMS, .bytes = buffer_span(&kernel->lines)};
    if (piece.bytes.size && piece.bytes.size <= EMBEDDED_MAX_SIZE)
        stream_add_embedded(kernel->stream, &piece);
    kernel->lines.size = 0;
}

static void add_mapping(struct kernel_capture *kernel, struct task_mapping mapping, const char *notes_path)
{
    struct buffer notes = {0};
    machine_read(&notes, "%s", notes_path);
    const struct build_id id = build_id_from_notes(buffer_span(&notes), 4, false);
    buffer_deinit(&notes);
    mapping.protection = PROT_READ | PROT_EXEC;
    stream_add_mapping(kernel->stream, PERF_RECORD_MISC_KERNEL, &mapping, &id,
                       &(struct origin){.pid = UINT32_MAX});
}

static void add_kernel_mapping(struct kernel_capture *kernel)
{
    const struct kallsyms *symbols = &kernel->symbols;
    char name[32];
    snprintf(name, sizeof name, "[kernel.kallsyms]%s", symbols->start_name ? symbols->start_name : "_text");
    const struct task_mapping mapping = {.start = symbols->start,
                                         .size = symbols->end - symbols->start,
                                         .offset = symbols->start,
                                         .path = span_of_string(name)};
    add_mapping(kernel, mapping, "/sys/kernel/notes");
}

static void add_module_mapping(struct kernel_capture *kernel, const struct kernel_module *module)
{
    char name[sizeof module->name + 2], notes_path[sizeof module->name + 64];
    snprintf(name, sizeof name, "[%s]", module->name);
    snprintf(notes_path, sizeof notes_path, "/sys/module/%s/notes/.note.gnu.build-id", module->name);
    const struct task_mapping mapping = {
        .start = module->start, .size = module->size, .path = span_of_string(name)};
    add_mapping(kernel, mapping, notes_path);
}

/* Whether any was loaded since the last time. */
static bool add_new_modules(struct kernel_capture *kernel)
{
    module_list modules = kernel_modules_read();
    bool has_new = false;
    array_for_each (module, &modules) {
        const struct kernel_module *known = kernel_modules_find(&kernel->modules, module->start);
        if (!known || known->start != module->start || strcmp(known->name, module->name) != 0) {
            add_module_mapping(kernel, module);
            has_new = true;
        }
    }
    array_deinit(&kernel->modules);
    kernel->modules = modules;
    return has_new;
}

static void describe(struct kernel_capture *kernel)
{
    add_kernel_mapping(kernel);
    add_new_modules(kernel);
    bpf_capture_write_listed(&kernel->bpf, &kernel->symbols);
    bpf_capture_scan(&kernel->bpf, 1); /* those loaded since, each as of that time */
    kernel->is_described = true;
}

/* BPF programs must be named at once, and come last in kallsyms. */
static void read_first_symbols(struct kernel_capture *kernel)
{
    kernel->reading = kallsyms_start_reading(&kernel->symbols,
                                             kernel->bpf.functions.count ? KALLSYMS_ALL : KALLSYMS_OWN_CODE);
}

struct kernel_capture *kernel_capture_create(struct stream *stream, bool may_lag, struct warnings *warnings)
{
    struct kernel_capture *kernel = allocate(1, sizeof *kernel);
    kernel->stream = kernel->bpf.stream = stream;
    bpf_capture_list(&kernel->bpf);
    kernel->is_readable = kallsyms_is_readable();
    if (!kernel->is_readable) {
        warnings_add(warnings,
                     "kernel frames will have no names: /proc/kallsyms gives no addresses; it takes "
                     "CONFIG_KALLSYMS=y and 'sysctl kernel.kptr_restrict=0', or recording as root");
        describe(kernel);
    } else if (!may_lag) {
        kernel->reading = kallsyms_start_reading(&kernel->symbols, KALLSYMS_ALL);
        kernel_capture_catch_up(kernel, true);
    }
    return kernel;
}

void kernel_capture_destroy(struct kernel_capture *kernel)
{
    if (!kernel)
        return;
    if (kernel->reading)
        kallsyms_finish_reading(kernel->reading, &kernel->lines);
    table_deinit(&kernel->waiting);
    kallsyms_deinit(&kernel->symbols);
    array_deinit(&kernel->modules);
    bpf_capture_deinit(&kernel->bpf);
    buffer_deinit(&kernel->lines);
    free(kernel);
}

static bool is_mapped(const struct kernel_capture *kernel, uint64_t address)
{
    return (address >= kernel->symbols.start && address < kernel->symbols.end) ||
           kernel_modules_find(&kernel->modules, address);
}

/* The kernel writes no record when it loads a module, or another task's BPF program: a frame outside its own
 * code and that of known modules is the only sign. */
static void look_for_new_code(struct kernel_capture *kernel, uint64_t time)
{
    if (time < kernel->next_check)
        return;
    kernel->next_check = time + CHECK_GAP;
    if (add_new_modules(kernel) && kernel->symbols.is_whole) {
        kallsyms_deinit(&kernel->symbols);
        kernel->reading = kallsyms_start_reading(&kernel->symbols, KALLSYMS_ALL);
        memset(kernel->recent, 0, sizeof kernel->recent);
    }
    bpf_capture_scan(&kernel->bpf, time - 1);
}

static void note_address(struct kernel_capture *kernel, uint64_t address, uint64_t time)
{
    uint64_t *recent = &kernel->recent[hash_u64(address) % RECENT_SLOTS];
    if (*recent == address)
        return;
    if (!kernel->reading && !kernel->is_described)
        read_first_symbols(kernel);
    if (!kernel->reading && !is_mapped(kernel, address))
        look_for_new_code(kernel, time);
    if (!kernel->reading && !kernel->symbols.is_whole && kernel_modules_find(&kernel->modules, address))
        kernel->reading = kallsyms_start_reading(&kernel->symbols, KALLSYMS_ALL);
    if (kernel->reading) {
        if (!table_get(&kernel->waiting, address))
            table_put(&kernel->waiting, address, MAX(time, 1));
        return;
    }
    if (!is_mapped(kernel, address))
        return;
    *recent = address;
    kallsyms_give(&kernel->symbols, address, &kernel->lines);
    /* A call may be its function's last instruction. */
    kallsyms_give(&kernel->symbols, address - 1, &kernel->lines);
    if (kernel->lines.size >= PIECE_SIZE)
        embed_lines(kernel);
}

bool kernel_capture_is_behind(const struct kernel_capture *kernel)
{
    return kernel && kernel->reading;
}

void kernel_capture_catch_up(struct kernel_capture *kernel, bool waits)
{
    while (kernel_capture_is_behind(kernel) && (waits || kallsyms_is_read(kernel->reading))) {
        kallsyms_finish_reading(kernel->reading, &kernel->lines);
        kernel->reading = NULL;
        embed_lines(kernel);
        if (!kernel->is_described)
            describe(kernel);
        struct table waiting = kernel->waiting;
        kernel->waiting = (struct table){0};
        for (size_t i = 0; i < waiting.capacity; i++)
            if (waiting.slots[i].value)
                note_address(kernel, waiting.slots[i].key, waiting.slots[i].value);
        table_deinit(&waiting);
        embed_lines(kernel);
    }
}

void kernel_capture_note(struct kernel_capture *kernel, struct span chain, uint64_t time)
{
    struct cursor cursor = cursor_over(chain, false);
    if (!kernel->is_readable || cursor_u64(&cursor) != PERF_CONTEXT_KERNEL)
        return;
    for (uint64_t address; (address = cursor_u64(&cursor)) < PERF_CONTEXT_MAX && !cursor.failed;)
        note_address(kernel, address, time);
    embed_lines(kernel);
}

void kernel_capture_note_ksymbol(struct kernel_capture *kernel, struct span fields, uint64_t time)
{
    bpf_capture_note(&kernel->bpf, fields, time);
}
