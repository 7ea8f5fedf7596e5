#include "library/script.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_FRAMES = 8192,
};

static struct word parse_word(const char *text)
{
    struct word word = {.text = strcmp(text, "-") == 0 ? NULL : text, .number = strtoull(text, NULL, 16)};
    for (size_t i = 0, digits = strspn(text, "0123456789abcdef"); i + 1 < digits; i += 2)
        buffer_append_char(&word.bytes, (char)strtoul((const char[]){text[i], text[i + 1], 0}, NULL, 16));
    return word;
}

void script_read(struct script *script, int descriptor)
{
    *script = (struct script){0};
    file_read_all(descriptor, SIZE_MAX / 2, &script->text);
    char *lines = (char *)buffer_string(&script->text);
    for (char *line; (line = strsep(&lines, "\n")) && *line;) {
        struct command command = {0};
        for (size_t i = 0; line && i < MAX_WORDS; i++)
            command.words[i] = parse_word(strsep(&line, "\t"));
        array_push(&script->commands, command);
    }
}

void script_deinit(struct script *script)
{
    array_for_each (command, &script->commands)
        for (size_t i = 0; i < MAX_WORDS; i++)
            buffer_deinit(&command->words[i].bytes);
    array_deinit(&script->commands);
    buffer_deinit(&script->text);
}

PRINTF_LIKE(2) static void say(struct play *play, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    play->size +=
        (size_t)vsnprintf(play->answer + play->size, MAX_ANSWER_SIZE - play->size, format, arguments);
    va_end(arguments);
    if (play->size >= MAX_ANSWER_SIZE)
        abort();
}

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

static enum unspool_status say_frames(struct play *play, const struct unspool_frame *frames, size_t count)
{
    const struct unspool_symbol *symbols[MAX_FRAMES] = {0};
    const enum unspool_status status =
        play->omits_names ? UNSPOOL_OK : unspool_name(play->session, frames, count, symbols);
    for (size_t i = 0; status == UNSPOOL_OK && i < count; i++) {
        const struct unspool_frame *frame = &frames[i];
        say(play, "frame\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx32 "\t%s\t%s\t%s", frame->address,
            frame->offset, frame->sp, frame->flags, frame->source, frame->module ? frame->module->path : "-",
            or_dash(frame->module ? frame->module->build_id : NULL));
        for (const struct unspool_symbol *symbol = symbols[i]; symbol; symbol = symbol->inlined_into)
            say(play, "\t%s\t%s\t%s:%" PRIu32, or_dash(symbol->function), or_dash(symbol->linkage_name),
                or_dash(symbol->file), symbol->line);
        say(play, "\n");
    }
    return status;
}

static enum unspool_status say_stack(struct play *play, const struct unspool_stack *stack)
{
    const enum unspool_status status = say_frames(play, stack->frames, stack->count);
    if (status == UNSPOOL_OK)
        say(play, "end\t%s\t%s\n", unspool_end_text(stack->end), stack->blamed ? stack->blamed->path : "-");
    return status;
}

static enum unspool_status do_session(struct play *play, const struct word *words)
{
    const struct unspool_options options = {
        .size = sizeof options,
        .flags = (uint32_t)words[0].number,
        .max_frames = (uint32_t)words[1].number,
        .sysroots = (const char *[]){words[2].text, NULL},
        .debug_dirs = (const char *[]){words[3].text, NULL},
        .kallsyms = words[4].text,
    };
    return unspool_create(&options, &play->session);
}

static enum unspool_status do_process(struct play *play, const struct word *words)
{
    unspool_process_destroy(play->process);
    return unspool_process_create(play->session, words[0].text, (int32_t)words[1].number, &play->process);
}

static enum unspool_status do_map(struct play *play, const struct word *words)
{
    const struct unspool_mapping mapping = {
        .size = sizeof mapping,
        .start = words[0].number,
        .end = words[1].number,
        .offset = words[2].number,
        .inode = words[3].number,
        .build_id = words[4].bytes.data,
        .build_id_size = words[4].bytes.size,
        .path = words[5].text,
    };
    return unspool_process_map(play->process, &mapping);
}

static enum unspool_status do_unmap(struct play *play, const struct word *words)
{
    return unspool_process_unmap(play->process, words[0].number, words[1].number);
}

static enum unspool_status do_maps(struct play *play, const struct word *words)
{
    return unspool_process_read_maps(play->process, words[0].text);
}

static int read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct word *start = context, *memory = start + 1;
    const uint64_t offset = address - start->number;
    if (offset > memory->bytes.size || size > memory->bytes.size - offset)
        return -1;
    memcpy(bytes, memory->bytes.data + offset, size);
    return 0;
}

static enum unspool_status do_unwind(struct play *play, const struct word *words)
{
    const struct unspool_snapshot snapshot = {
        .size = sizeof snapshot,
        .flags = words[0].number,
        .register_mask = words[1].number,
        .registers = (const uint64_t *)words[2].bytes.data,
        .stack = words[3].bytes.data,
        .stack_size = words[3].bytes.size,
        .read_memory = words[5].text ? read_memory : NULL,
        .context = (void *)&words[4],
        .chain = (const uint64_t *)words[6].bytes.data,
        .chain_length = words[6].bytes.size / sizeof(uint64_t),
    };
    const struct unspool_stack *stack;
    const enum unspool_status status = unspool_unwind(play->process, &snapshot, &stack);
    return status == UNSPOOL_OK ? say_stack(play, stack) : status;
}

static enum unspool_status do_locate(struct play *play, const struct word *words)
{
    struct unspool_frame frame;
    const enum unspool_status status =
        unspool_locate(play->process, words[0].number, (uint32_t)words[1].number, &frame);
    return status == UNSPOOL_OK
               ? say_stack(play, &(struct unspool_stack){&frame, 1, NULL, UNSPOOL_END_NOT_RECORDED})
               : status;
}

static enum unspool_status do_recording(struct play *play, const struct word *words)
{
    unspool_recording_close(play->recording);
    enum unspool_status status =
        unspool_recording_open(play->session, words[0].text, (uint32_t)words[1].number, &play->recording);
    for (uint64_t count = 0; status == UNSPOOL_OK && count < words[2].number; count++) {
        const struct unspool_sample *sample;
        status = unspool_recording_next(play->recording, &sample);
        if (status != UNSPOOL_OK)
            return unspool_recording_next(play->recording, &sample); /* which must say the same */
        say(play, "sample\t%s\t%s\t%" PRId32 "\t%" PRId32 "\t%" PRId32 "\t%" PRIu64 "\t%" PRIu64 "\n",
            sample->event, sample->comm, sample->pid, sample->tid, sample->cpu, sample->time, sample->period);
        status = say_stack(play, sample->stack);
    }
    return status;
}

static enum unspool_status do_names(struct play *play, const struct word *words)
{
    play->omits_names = !words[0].number;
    return UNSPOOL_OK;
}

static enum unspool_status do_warnings(struct play *play, const struct word *words)
{
    (void)words;
    const char *const *lines;
    for (size_t i = 0, count = unspool_warnings(play->session, &lines); i < count; i++)
        say(play, "warning\t%s\n", lines[i]);
    return UNSPOOL_OK;
}

static enum unspool_status do_allocations(struct play *play, const struct word *words)
{
    (void)words;
    say(play, "allocations\t%zu\t%zu\n", play->allocations[0], play->allocations[1]);
    return UNSPOOL_OK;
}

bool script_play(const struct script *script, struct play *play)
{
    static const struct {
        const char *name;
        enum unspool_status (*run)(struct play *play, const struct word *words);
    } verbs[] = {
        {"session", do_session},
        {"process", do_process},
        {"map", do_map},
        {"unmap", do_unmap},
        {"maps", do_maps},
        {"unwind", do_unwind},
        {"locate", do_locate},
        {"recording", do_recording},
        {"names", do_names},
        {"warnings", do_warnings},
        {"allocations", do_allocations},
    };
    play->size = 0;
    play->session = NULL;
    play->process = NULL;
    play->recording = NULL;
    play->omits_names = false;
    array_for_each (command, &script->commands) {
        size_t verb = 0;
        while (strcmp(verbs[verb].name, command->words[0].text) != 0)
            if (++verb == COUNT_OF(verbs))
                abort();
        const enum unspool_status status = verbs[verb].run(play, &command->words[1]);
        if (status == UNSPOOL_NO_MEMORY)
            return false;
        if (status < 0)
            say(play, "error\t%d\t%s\n", status, unspool_error(play->session));
    }
    return true;
}
