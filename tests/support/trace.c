#include "support/trace.h"

#include "base/file.h"

#include <stdio.h>

enum {
    CHUNK_SIZE = 16, /* of stack, the unit of a difference */
    CHUNK_COUNT = TRACE_STACK_SIZE / CHUNK_SIZE,
    FLAG_THUMB = 1,
    FLAG_ENTERS_HANDLER = 2,
};

struct header {
    uint64_t arch, is_emulated, stack_top, module_count, vdso_size;
};

static const struct traced_machine *machine_of(enum arch arch)
{
    static const struct traced_machine machines[] = {
        [ARCH_X86_64] = {ARCH_X86_64, 8, .pc = 8, .sp = 7, .fp = 6, .lr = -1, 0xff0fff, UINT64_MAX},
        [ARCH_ARM64] = {ARCH_ARM64, 8, .pc = 32, .sp = 31, .fp = 29, .lr = 30, 0x1ffffffff, 0xffffffffffff},
        [ARCH_ARM] = {ARCH_ARM, 4, .pc = 15, .sp = 13, .fp = 11, .lr = 14, 0xffff, 0xfffffffe},
        [ARCH_RISCV64] = {ARCH_RISCV64, 8, .pc = 0, .sp = 2, .fp = 8, .lr = 1, 0xffffffff, UINT64_MAX},
        [ARCH_I386] = {ARCH_I386, 4, .pc = 8, .sp = 7, .fp = 6, .lr = -1, 0xfff, 0xffffffff},
    };
    return &machines[arch];
}

uint32_t step_code_word(const struct step *step)
{
    struct cursor cursor = cursor_little_endian((struct span){step->code, sizeof step->code});
    return cursor_u32(&cursor);
}

bool step_is_system_call(const struct traced_machine *machine, const struct step *step)
{
    const uint32_t code = step_code_word(step);
    if (machine->arch == ARCH_X86_64)
        return (uint16_t)code == 0x050f;
    if (machine->arch == ARCH_I386) /* int $0x80, sysenter, syscall */
        return (uint16_t)code == 0x80cd || (uint16_t)code == 0x340f || (uint16_t)code == 0x050f;
    if (machine->arch == ARCH_RISCV64)
        return code == 0x73;
    if (machine->arch == ARCH_ARM64)
        return code == 0xd4000001;
    return step->is_thumb ? (code & 0xff00) == 0xdf00 : code >> 24 == 0xef;
}

struct trace *trace_create(enum arch arch)
{
    struct trace *trace = allocate(1, sizeof *trace);
    trace->machine = machine_of(arch);
    return trace;
}

void trace_destroy(struct trace *trace)
{
    array_deinit(&trace->modules);
    buffer_deinit(&trace->vdso);
    buffer_deinit(&trace->steps);
    free(trace);
}

bool trace_save(const struct trace *trace, const char *path)
{
    const struct header header = {trace->machine->arch, trace->is_emulated, trace->stack_top,
                                  trace->modules.count, trace->vdso.size};
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    fwrite(&header, sizeof header, 1, file);
    fwrite(trace->modules.items, sizeof *trace->modules.items, trace->modules.count, file);
    if (trace->vdso.size)
        fwrite(trace->vdso.data, 1, trace->vdso.size, file);
    fwrite(trace->steps.data, 1, trace->steps.size, file);
    const bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

struct trace *trace_load(const char *path)
{
    struct buffer contents = {0};
    struct header header;
    const bool was_read = file_read(NULL, path, SIZE_MAX, &contents);
    struct cursor cursor = cursor_over(buffer_span(&contents), false);
    cursor_copy(&cursor, &header, sizeof header);
    if (!was_read || header.arch == ARCH_UNKNOWN || header.arch >= ARCH_COUNT) {
        buffer_deinit(&contents);
        return NULL;
    }

    struct trace *trace = trace_create((enum arch)header.arch);
    trace->is_emulated = header.is_emulated;
    trace->stack_top = header.stack_top;
    for (uint64_t i = 0; i < header.module_count && !cursor.failed; i++) {
        struct trace_module module;
        cursor_copy(&cursor, &module, sizeof module);
        array_push(&trace->modules, module);
    }
    const struct span vdso = cursor_take(&cursor, header.vdso_size);
    const struct span steps = cursor_take(&cursor, cursor_left(&cursor));
    buffer_append(&trace->vdso, vdso.data, vdso.size);
    buffer_append(&trace->steps, steps.data, steps.size);
    buffer_deinit(&contents);
    return trace;
}

/* Each chunk that differs, after its number; then CHUNK_COUNT. */
static void add_stack(struct trace *trace, struct span stack)
{
    const size_t bottom = TRACE_STACK_SIZE - stack.size;
    for (size_t start = bottom, end; start < TRACE_STACK_SIZE; start = end) {
        const uint16_t chunk = (uint16_t)(start / CHUNK_SIZE);
        end = (size_t)(chunk + 1) * CHUNK_SIZE;
        if (memcmp(trace->stack + start, stack.data + (start - bottom), end - start) == 0)
            continue;
        memcpy(trace->stack + start, stack.data + (start - bottom), end - start);
        buffer_append(&trace->steps, &chunk, sizeof chunk);
        buffer_append(&trace->steps, trace->stack + end - CHUNK_SIZE, CHUNK_SIZE);
    }
    buffer_append(&trace->steps, &(uint16_t){CHUNK_COUNT}, sizeof(uint16_t));
}

void trace_add(struct trace *trace, const struct step *step, struct span stack)
{
    struct buffer *out = &trace->steps;
    buffer_append_char(out, (char)(step->is_thumb * FLAG_THUMB | step->enters_handler * FLAG_ENTERS_HANDLER));
    buffer_append(out, step->code, sizeof step->code);
    for (int i = 0; i < TRACE_REGISTERS; i++) {
        if (step->registers[i] != trace->step.registers[i]) {
            buffer_append_char(out, (char)i);
            buffer_append(out, &step->registers[i], sizeof step->registers[i]);
        }
    }
    buffer_append_char(out, TRACE_REGISTERS);
    add_stack(trace, stack);
    trace->step = *step;
}

struct cursor trace_rewind(struct trace *trace)
{
    trace->step = (struct step){0};
    memset(trace->stack, 0, sizeof trace->stack);
    return cursor_over(buffer_span(&trace->steps), false);
}

bool trace_replay(struct trace *trace, struct cursor *position)
{
    const uint8_t flags = cursor_u8(position);
    trace->step.is_thumb = flags & FLAG_THUMB;
    trace->step.enters_handler = flags & FLAG_ENTERS_HANDLER;
    cursor_copy(position, trace->step.code, sizeof trace->step.code);
    for (size_t i; (i = cursor_u8(position)) < TRACE_REGISTERS && !position->failed;)
        trace->step.registers[i] = cursor_u64(position);
    for (size_t i; (i = cursor_u16(position)) < CHUNK_COUNT && !position->failed;)
        cursor_copy(position, trace->stack + i * CHUNK_SIZE, CHUNK_SIZE);
    return !position->failed;
}

struct span trace_stack_from(const struct trace *trace, uint64_t address)
{
    return span_from((struct span){trace->stack, TRACE_STACK_SIZE},
                     address - (trace->stack_top - TRACE_STACK_SIZE));
}

bool trace_read_word(const struct trace *trace, uint64_t address, uint64_t *word)
{
    struct cursor cursor = cursor_little_endian(trace_stack_from(trace, address));
    *word = cursor_unsigned(&cursor, trace->machine->word_size);
    return !cursor.failed;
}
