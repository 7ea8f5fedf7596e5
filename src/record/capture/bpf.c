#include "record/capture/bpf.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "perfdata/format.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_FUNCTIONS = 256, /* the verifier's limit for one program */
};

struct program {
    struct bpf_prog_info info;
    uint64_t starts[MAX_FUNCTIONS];
    uint32_t sizes[MAX_FUNCTIONS];
    uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE];
};

void bpf_capture_deinit(struct bpf_capture *bpf)
{
    array_for_each (function, &bpf->functions)
        free(function->name);
    array_deinit(&bpf->functions);
    table_deinit(&bpf->programs);
    table_deinit(&bpf->announced);
}

/* The kernel refuses a request unless all bytes that it does not use are zero. */
static union bpf_attr *cleared(union bpf_attr *request)
{
    return memset(request, 0, sizeof *request);
}

static bool next_program(uint32_t *id)
{
    union bpf_attr request;
    cleared(&request)->start_id = *id;
    if (syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof request) != 0)
        return false;
    *id = request.next_id;
    return true;
}

static bool read_program(uint32_t id, struct program *program)
{
    union bpf_attr request;
    cleared(&request)->prog_id = id;
    const int descriptor = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &request, sizeof request);
    if (descriptor < 0)
        return false;
    memset(program, 0, sizeof *program);
    struct bpf_prog_info *info = &program->info;
    info->nr_jited_ksyms = info->nr_jited_func_lens = info->nr_prog_tags = MAX_FUNCTIONS;
    info->jited_ksyms = (uintptr_t)program->starts;
    info->jited_func_lens = (uintptr_t)program->sizes;
    info->prog_tags = (uintptr_t)program->tags;
    cleared(&request)->info.bpf_fd = (uint32_t)descriptor;
    request.info.info_len = sizeof *info;
    request.info.info = (uintptr_t)info;
    const bool is_read = syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof request) == 0;
    close(descriptor);
    return is_read;
}

/* As the kernel names it. Without kallsyms, only a program's first function has more than its tag. */
static char *name_of(const struct program *program, size_t index)
{
    struct buffer name = {0};
    buffer_append_string(&name, "bpf_prog_");
    for (size_t i = 0; i < BPF_TAG_SIZE; i++)
        buffer_printf(&name, "%02x", program->tags[index][i]);
    if (!index && program->info.name[0])
        buffer_printf(&name, "_%.*s", (int)BPF_OBJ_NAME_LEN, program->info.name);
    char *copy = copy_string(buffer_string(&name));
    buffer_deinit(&name);
    return copy;
}

static void add_program(struct bpf_capture *bpf, uint32_t id)
{
    struct program program;
    if (!read_program(id, &program))
        return;
    const uint64_t age = clock_nanoseconds(CLOCK_BOOTTIME) - program.info.load_time,
                   now = clock_nanoseconds(bpf->stream->clock);
    const uint64_t load_time = now - MIN(age, now);
    /* A program that is interpreted, or whose address is hidden, starts at zero. */
    for (size_t i = 0; i < MIN(program.info.nr_jited_ksyms, MAX_FUNCTIONS); i++)
        if (program.starts[i] && program.sizes[i])
            array_push(&bpf->functions, (struct bpf_function){.start = program.starts[i],
                                                              .load_time = load_time,
                                                              .size = program.sizes[i],
                                                              .program = id,
                                                              .name = name_of(&program, i)});
}

static void write_function(struct bpf_capture *bpf, const struct bpf_function *function, uint16_t flags,
                           uint64_t time)
{
    struct buffer fields = {0};
    const uint16_t kind[] = {KSYMBOL_TYPE_BPF, flags};
    buffer_append_u64(&fields, function->start);
    buffer_append_u32(&fields, function->size);
    buffer_append(&fields, kind, sizeof kind);
    buffer_append(&fields, function->name, strlen(function->name) + 1);
    buffer_pad_to_8(&fields);
    stream_add(bpf->stream, RECORD_KSYMBOL, 0, buffer_span(&fields),
               &(struct origin){.pid = UINT32_MAX, .time = time});
    buffer_deinit(&fields);
}

void bpf_capture_list(struct bpf_capture *bpf)
{
    bpf->scans++;
    for (uint32_t id = 0; next_program(&id);) {
        if (!table_get(&bpf->programs, id))
            add_program(bpf, id);
        table_put(&bpf->programs, id, bpf->scans);
    }
}

void bpf_capture_write_listed(struct bpf_capture *bpf, const struct kallsyms *symbols)
{
    array_for_each (function, &bpf->functions) {
        const struct span listed = kallsyms_name_at(symbols, function->start);
        if (span_starts_with(listed, span_of_string(function->name))) {
            free(function->name);
            function->name = copy_bytes(listed.data, listed.size);
        }
        write_function(bpf, function, 0, 0);
        function->is_written = !table_get(&bpf->announced, function->start);
    }
}

void bpf_capture_scan(struct bpf_capture *bpf, uint64_t time)
{
    const size_t known = bpf->functions.count;
    bpf_capture_list(bpf);
    /* When a program went is not known, but it was before another could take its place. */
    uint64_t gone_time = clock_nanoseconds(bpf->stream->clock);
    for (size_t i = known; i < bpf->functions.count; i++)
        gone_time = MIN(gone_time, MAX(time, bpf->functions.items[i].load_time));

    size_t kept = 0;
    for (size_t i = 0; i < bpf->functions.count; i++) {
        struct bpf_function function = bpf->functions.items[i];
        if (table_get(&bpf->programs, function.program) != bpf->scans) {
            if (function.is_written)
                write_function(bpf, &function, KSYMBOL_UNREGISTER, gone_time);
            table_remove(&bpf->programs, function.program);
            free(function.name);
            continue;
        }
        if (i >= known && table_get(&bpf->announced, function.start) < MAX(function.load_time, 1)) {
            write_function(bpf, &function, 0, MAX(time, function.load_time));
            function.is_written = true;
        }
        bpf->functions.items[kept++] = function;
    }
    bpf->functions.count = kept;
}

void bpf_capture_note(struct bpf_capture *bpf, struct span fields, uint64_t time)
{
    struct cursor cursor = cursor_over(fields, false);
    const uint64_t start = cursor_u64(&cursor);
    cursor_skip(&cursor, sizeof(uint32_t) + sizeof(uint16_t)); /* size, type */
    if (cursor_u16(&cursor) & KSYMBOL_UNREGISTER)
        table_remove(&bpf->announced, start);
    else
        table_put(&bpf->announced, start, MAX(time, 1));
    array_for_each (function, &bpf->functions)
        function->is_written &= function->start != start;
}
