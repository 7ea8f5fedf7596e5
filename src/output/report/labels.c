#include "output/report/labels.h"

#include "base/file.h"
#include "output/frame_text.h"

#include <inttypes.h>

static bool is_own_source(const char *file)
{
    static const char *const foreign[] = {
        "/usr/include/", "/usr/local/include/", "/usr/lib/",       "/include/c++/",
        "/lib/clang/",   "/lib/gcc/",           "/rustc/",         "/.cargo/registry/",
        "/rust/deps/",   "/sysdeps/",           "/usr/src/debug/",
    };
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if (strstr(file, foreign[i]))
            return false;
    }
    return true;
}

static bool is_own_code(const struct named_frame *frame)
{
    if (!frame->binary || !frame->file || frame->origin == ORIGIN_KERNEL)
        return false;
    const char *path = frame->binary->path;
    const bool is_system_library = frame->origin == ORIGIN_LIBRARY &&
                                   (strncmp(path, "/usr/lib", 8) == 0 || strncmp(path, "/lib", 4) == 0);
    return !is_system_library && is_own_source(frame->file);
}

void labels_init(struct labels *labels, const struct report_options *options, struct frame_list named)
{
    *labels = (struct labels){.options = options, .named = named};
    texts_take(&labels->texts);
    array_extend(&labels->of_frames, named.list.count);
    namesakes_find(&labels->namesakes, &named);
}

void labels_deinit(struct labels *labels)
{
    array_deinit(&labels->named.list);
    texts_deinit(&labels->texts);
    interner_deinit(&labels->cells);
    array_deinit(&labels->frames);
    namesakes_deinit(&labels->namesakes);
    array_deinit(&labels->of_frames);
    table_deinit(&labels->of_places);
    table_deinit(&labels->of_threads);
    table_deinit(&labels->process_names);
}

/* Takes the draft as a cell's text, or drops it if the report has no such column. */
static void take_cell(struct labels *labels, enum field key, struct cells *cells)
{
    if (!report_has_key(labels->options, key))
        labels->texts.draft.size = 0;
    cells->text[key] = texts_take(&labels->texts);
}

static void take_name(struct labels *labels, enum field key, const char *name, struct cells *cells)
{
    buffer_append_printable(&labels->texts.draft, name && *name ? name : "-");
    take_cell(labels, key, cells);
}

static uint64_t process_key(const struct tally_thread *thread)
{
    return hash_u64((uintptr_t)thread->host) ^ (uint32_t)thread->pid;
}

void labels_meet_thread(struct labels *labels, const struct tally_thread *thread)
{
    if (thread->pid == thread->tid)
        table_put_pointer(&labels->process_names, process_key(thread), thread->comm);
}

static uint32_t label_thread(struct labels *labels, const struct tally_thread *thread)
{
    struct buffer *draft = &labels->texts.draft;
    struct cells cells = {0};
    take_name(labels, KEY_RECORDING, thread->part, &cells);
    take_name(labels, KEY_HOST, thread->host && *thread->host ? thread->host : "[unknown]", &cells);
    take_name(labels, KEY_CGROUP, thread->cgroup, &cells);
    append_comm(draft, thread->comm);
    take_cell(labels, KEY_COMM, &cells);
    buffer_printf(draft, "%d", thread->pid);
    take_cell(labels, KEY_PID, &cells);
    const char *process_name = table_get_pointer(&labels->process_names, process_key(thread));
    buffer_printf(draft, "%d%s", thread->pid, process_name ? ":" : "");
    if (process_name)
        append_comm(draft, process_name);
    take_cell(labels, KEY_TGID, &cells);
    buffer_printf(draft, "%d:", thread->tid);
    append_comm(draft, thread->comm);
    take_cell(labels, KEY_TID, &cells);
    if (thread->cpu < 0)
        buffer_append_char(draft, '-');
    else
        buffer_printf(draft, "%03d", thread->cpu);
    take_cell(labels, KEY_CPU, &cells);
    return intern(&labels->cells, &cells, sizeof cells);
}

/* In seconds, with microseconds unless the quantum is finer. */
static void append_time(struct buffer *out, uint64_t time, uint64_t quantum)
{
    const bool is_fine = quantum % 1000;
    buffer_printf(out, "%" PRIu64 ".%0*" PRIu64, time / 1000000000, is_fine ? 9 : 6,
                  time % 1000000000 / (is_fine ? 1 : 1000));
}

uint32_t labels_of_stack(struct labels *labels, const struct tally_thread *thread, uint64_t time,
                         const struct report_frame *parent)
{
    const struct report_options *options = labels->options;
    uint64_t known = table_get(&labels->of_threads, (uintptr_t)thread);
    if (!known) {
        known = (uint64_t)label_thread(labels, thread) + 1;
        table_put(&labels->of_threads, (uintptr_t)thread, known);
    }
    if (!options->time_quantum && !options->parents)
        return (uint32_t)known - 1;

    struct cells cells = *(const struct cells *)interned(&labels->cells, (uint32_t)known - 1);
    append_time(&labels->texts.draft, time, options->time_quantum);
    take_cell(labels, KEY_TIME, &cells);
    buffer_append_string(&labels->texts.draft, parent ? labels_text(labels, parent->function) : "[other]");
    take_cell(labels, KEY_PARENT, &cells);
    return intern(&labels->cells, &cells, sizeof cells);
}

/* "+0x1a", or " 0x401a" where it is not known where the function starts. */
static void append_offset(struct buffer *out, const struct named_frame *frame,
                          const struct named_place *place)
{
    if (!place || !frame->binary || frame->is_inlined)
        return;
    if (frame->has_name && place->offset >= place->function_offset)
        buffer_printf(out, "+0x%" PRIx64, place->offset - place->function_offset);
    else
        buffer_printf(out, " 0x%" PRIx64, place->address);
}

static void take_place(struct labels *labels, const struct report_frame *frame,
                       const struct named_place *place, struct cells *cells)
{
    struct buffer *draft = &labels->texts.draft;
    const struct named_frame *holder =
        place ? labels->named.list.items[place->frames.items[place->frames.count - 1]] : frame->named;
    append_function(draft, holder, !labels->options->full_names);
    append_offset(draft, holder, place);
    take_cell(labels, KEY_SYMOFF, cells);
    if (place && frame->named->has_name && !frame->is_inlined)
        buffer_printf(draft, "0x%" PRIx64, place->address - (place->offset - place->function_offset));
    else
        buffer_append_char(draft, '-');
    take_cell(labels, KEY_ADDRESS, cells);
}

static uint32_t label_cells(struct labels *labels, const struct report_frame *frame,
                            const struct named_place *place)
{
    const struct report_options *options = labels->options;
    const struct named_frame *named = frame->named;
    struct cells cells = {0};
    const char *marker = report_has_key(options, KEY_SYM) ? NULL : named->function;
    const char *binary = !named->binary        ? marker
                         : options->full_paths ? named->binary->path
                                               : named->binary->short_name;
    take_name(labels, KEY_DSO, binary, &cells);
    take_name(labels, KEY_SRCFILE,
              !named->file          ? "??"
              : options->full_paths ? named->file
                                    : path_name(named->file),
              &cells);
    append_source_line(&labels->texts.draft, named);
    take_cell(labels, KEY_SRCLINE, &cells);
    cells.text[KEY_SYM] = report_has_key(options, KEY_SYM) ? frame->function : 0;
    if (report_needs_places(options))
        take_place(labels, frame, place, &cells);
    return intern(&labels->cells, &cells, sizeof cells);
}

/* Sets `function`, and all that depends on how it reads. */
static void label_function(struct labels *labels, struct report_frame *frame)
{
    const struct report_options *options = labels->options;
    const struct named_frame *named = frame->named;
    struct buffer *draft = &labels->texts.draft;
    append_function(draft, named, !options->full_names);
    bool is_chosen = name_list_admits(&options->functions, buffer_string(draft)) ||
                     name_list_admits(&options->functions, named->linkage_name);
    frame->is_parent = options->parents && named->has_name &&
                       regexec(options->parents, buffer_string(draft), 0, NULL, 0) == 0;
    buffer_append_string(draft, namesakes_suffix(&labels->namesakes, named));
    const char *text = buffer_string(draft);
    is_chosen |= name_list_admits(&options->functions, text);
    frame->makes_row = is_chosen && name_list_admits_binary(&options->binaries, named->binary) &&
                       (!options->part_of_function || strstr(text, options->part_of_function)) &&
                       (named->has_name || !options->hidden.unnamed);
    frame->is_sought = options->sought && strcasestr(text, options->sought);
    frame->function = texts_take(&labels->texts);
}

static uint32_t label_frame(struct labels *labels, const struct named_frame *named,
                            const struct named_place *place)
{
    struct report_frame frame = {.named = named,
                                 .is_inlined = named->is_inlined,
                                 .is_inferred = named->is_inferred,
                                 .in_kernel = named->origin == ORIGIN_KERNEL,
                                 .is_own_code = is_own_code(named)};
    label_function(labels, &frame);
    frame.cells = label_cells(labels, &frame, place);
    struct buffer *draft = &labels->texts.draft;
    buffer_append_string(draft, labels_text(labels, frame.function));
    if (labels->options->detail == BY_SRCLINE)
        append_source_note(draft, named);
    else if (labels->options->detail == BY_ADDRESS)
        append_offset(draft, named, place);
    frame.graph_text = texts_take(&labels->texts);
    array_push(&labels->frames, frame);
    return (uint32_t)labels->frames.count - 1;
}

uint32_t labels_of_frame_slowly(struct labels *labels, uint32_t frame, const struct named_place *place)
{
    const uint64_t key = place ? (uint64_t)place->number << 32 | frame : 0;
    const uint64_t known = place ? table_get(&labels->of_places, key) : 0;
    if (known)
        return (uint32_t)known - 1;
    const uint32_t label = label_frame(labels, labels->named.list.items[frame], place);
    if (place)
        table_put(&labels->of_places, key, (uint64_t)label + 1);
    else
        labels->of_frames.items[frame] = label + 1;
    return label;
}
