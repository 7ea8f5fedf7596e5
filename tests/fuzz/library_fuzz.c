/* libunspool's entry points, in any order and with any arguments. The input is the size of the calls, the
 * calls, and one file, which serves as binary, as maps and as recording. */
#include "fuzz/fuzz.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unspool/unspool.h>

enum {
    MAX_FRAMES = 64,
    MAX_SAMPLES = 200,
    MAX_CALLS = 64,
};

enum call {
    CALL_PROCESS,
    CALL_MAP,
    CALL_UNMAP,
    CALL_READ_MAPS,
    CALL_UNWIND,
    CALL_LOCATE,
    CALL_RECORDING,
    CALL_COUNT,
};

struct caller {
    struct cursor input;
    char path[32];
    struct unspool *session;
    struct unspool_process *process;
    struct unspool_recording *recording;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool succeeds(const struct caller *caller, enum unspool_status status)
{
    require(status >= 0 || *unspool_error(caller->session));
    return status == UNSPOOL_OK;
}

/* So that a sanitizer sees a string that is gone. */
static void touch(const char *string)
{
    const volatile size_t size = string ? strlen(string) : 0;
    (void)size;
}

static void name(const struct caller *caller, const struct unspool_frame *frames, size_t count)
{
    const struct unspool_symbol *symbols[MAX_FRAMES];
    require(count <= MAX_FRAMES);
    succeeds(caller, unspool_name(caller->session, frames, count, symbols));
    for (size_t i = 0; i < count; i++) {
        require(*frames[i].source && !(frames[i].flags & UNSPOOL_FRAME_GAP && frames[i].module));
        touch(frames[i].module ? frames[i].module->path : NULL);
        touch(symbols[i]->function);
        touch(symbols[i]->linkage_name);
    }
}

static void take_stack(const struct caller *caller, const struct unspool_stack *stack)
{
    require(strcmp(unspool_end_text(stack->end), "unknown") != 0);
    name(caller, stack->frames, stack->count);
}

static void create_process(struct caller *caller, uint8_t choice)
{
    static const char *const archs[] = {"x86_64", "aarch64", "arm", "i386", "riscv64", NULL};
    struct unspool_process *process;
    if (succeeds(caller,
                 unspool_process_create(caller->session, archs[choice % COUNT_OF(archs)], 0, &process))) {
        if (choice & 0x80)
            unspool_process_destroy(caller->process);
        caller->process = process;
    }
}

static void map(struct caller *caller, uint8_t choice)
{
    const char *const paths[] = {caller->path, NULL, "[vdso]", "[sigpage]", "[uprobes]", "/none", ""};
    struct unspool_mapping mapping = {.size = sizeof mapping, .path = paths[choice % COUNT_OF(paths)]};
    mapping.start = cursor_u64(&caller->input);
    mapping.end = cursor_u64(&caller->input);
    mapping.offset = cursor_u64(&caller->input);
    const struct span id = cursor_take(&caller->input, cursor_u8(&caller->input));
    mapping.build_id = id.data;
    mapping.build_id_size = id.size;
    succeeds(caller, unspool_process_map(caller->process, &mapping));
}

/* Memory repeats without end, so only the limit on frames stops a walk. */
static int read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct span *memory = context;
    for (size_t i = 0; memory->size && i < size; i++)
        ((uint8_t *)bytes)[i] = memory->data[(address + i) % memory->size];
    return !memory->size;
}

/* Of the exact size, so that ASan sees any read past them. */
static uint64_t *take_words(struct cursor *input, size_t count)
{
    uint64_t *words = allocate(count, sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = cursor_u64(input);
    return words;
}

static void unwind(struct caller *caller, uint8_t choice)
{
    struct cursor *input = &caller->input;
    const uint64_t mask = cursor_u64(input);
    uint64_t *registers = take_words(input, (size_t)__builtin_popcountll(mask));
    const size_t stack_words = cursor_u8(input);
    uint64_t *bytes = take_words(input, stack_words);
    const size_t chain_length = cursor_u8(input);
    uint64_t *chain = take_words(input, chain_length);
    struct span memory = {(const uint8_t *)bytes, stack_words * sizeof *bytes};
    const struct unspool_snapshot snapshot = {.size = sizeof snapshot,
                                              .registers = registers,
                                              .register_mask = mask,
                                              .stack = bytes,
                                              .stack_size = memory.size,
                                              .read_memory = choice & 0x80 ? read_memory : NULL,
                                              .context = &memory,
                                              .chain = chain,
                                              .chain_length = chain_length,
                                              .flags = choice & 0xf};
    const struct unspool_stack *stack;
    if (succeeds(caller, unspool_unwind(caller->process, &snapshot, &stack))) {
        require(stack->count);
        take_stack(caller, stack);
    }
    free(registers);
    free(bytes);
    free(chain);
}

static void read_recording(struct caller *caller, uint8_t choice)
{
    unspool_recording_close(caller->recording);
    if (!succeeds(caller,
                  unspool_recording_open(caller->session, caller->path, choice & 1, &caller->recording)))
        return;
    const struct unspool_sample *sample;
    for (size_t i = 0;
         i < MAX_SAMPLES && succeeds(caller, unspool_recording_next(caller->recording, &sample)); i++) {
        require(sample->event && sample->comm);
        take_stack(caller, sample->stack);
    }
}

static void make_call(struct caller *caller)
{
    const enum call call = cursor_u8(&caller->input) % CALL_COUNT;
    const uint8_t choice = cursor_u8(&caller->input);
    const uint64_t address = call == CALL_UNMAP || call == CALL_LOCATE ? cursor_u64(&caller->input) : 0;
    struct unspool_frame frame;
    if (call == CALL_RECORDING)
        read_recording(caller, choice);
    else if (call == CALL_PROCESS || !caller->process)
        create_process(caller, choice);
    else if (call == CALL_MAP)
        map(caller, choice);
    else if (call == CALL_UNMAP)
        succeeds(caller, unspool_process_unmap(caller->process, address, cursor_u64(&caller->input)));
    else if (call == CALL_READ_MAPS)
        succeeds(caller, unspool_process_read_maps(caller->process, choice ? caller->path : NULL));
    else if (call == CALL_UNWIND)
        unwind(caller, choice);
    else if (succeeds(caller, unspool_locate(caller->process, address, choice & 3, &frame)))
        name(caller, &frame, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_little_endian((struct span){data, size});
    struct caller caller = {.input = cursor_little_endian(cursor_take(&input, cursor_u16(&input)))};
    const int descriptor = memfd_create("file", MFD_CLOEXEC);
    require(descriptor >= 0 && file_write_all(descriptor, span_from(input.bytes, input.position)));
    snprintf(caller.path, sizeof caller.path, "/proc/self/fd/%d", descriptor);

    const struct unspool_options options = {
        .size = sizeof options, .max_frames = MAX_FRAMES, .kallsyms = caller.path};
    require(unspool_create(&options, &caller.session) == UNSPOOL_OK);
    for (size_t i = 0; i < MAX_CALLS && cursor_left(&caller.input); i++)
        make_call(&caller);
    const char *const *warnings;
    for (size_t i = 0, count = unspool_warnings(caller.session, &warnings); i < count; i++)
        touch(warnings[i]);
    unspool_destroy(caller.session);
    close(descriptor);
    return 0;
}
