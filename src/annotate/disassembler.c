#include "annotate/disassembler.h"

#include "annotate/wrapper.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/sorted.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_OUTPUT_SIZE = 512 << 20,
};

static const struct toolchain {
    uint16_t machine;
    const char *package;     /* Debian's */
    const char *programs[4]; /* the package's own first */
    /* Both objdumps may decode only what a file's attributes or an option allow. */
    const char *gnu_option, *llvm_option;
} toolchains[] = {
    {EM_X86_64, "binutils-x86-64-linux-gnu", {"x86_64-linux-gnu-objdump"}, NULL, NULL},
    {EM_386, "binutils-i686-linux-gnu", {"i686-linux-gnu-objdump", "x86_64-linux-gnu-objdump"}, NULL, NULL},
    {EM_AARCH64,
     "binutils-aarch64-linux-gnu",
     {"aarch64-linux-gnu-objdump", "aarch64-none-elf-objdump"},
     NULL,
     NULL},
    {EM_ARM,
     "binutils-arm-linux-gnueabihf",
     {"arm-linux-gnueabihf-objdump", "arm-linux-gnueabi-objdump", "arm-none-eabi-objdump"},
     "-marm",
     "--triple=armv8a"},
    {EM_RISCV, "binutils-riscv64-linux-gnu", {"riscv64-linux-gnu-objdump"}, NULL, "--mattr=+m,+a,+f,+d,+c"},
    {EM_NONE, "binutils-multiarch", {0}, NULL, NULL},
};

struct job {
    const struct disassembler_options *options;
    const struct toolchain *toolchain;
    const struct machine_code *code;
    struct arena *strings;
    struct disassembly *disassembly;
    int file;          /* the wrapper */
    int spawn_failure; /* of the last program tried */
};

/* No shell is involved, and nothing from a recording or a binary is an argument. */
static bool run_program(struct job *job, const char *program, struct buffer *output)
{
    const char *arguments[10] = {program, "-d", "-z", "--no-show-raw-insn", "/dev/stdin"};
    size_t count = 5;
    const char *option =
        strstr(path_name(program), "llvm") ? job->toolchain->llvm_option : job->toolchain->gnu_option;
    if (option)
        arguments[count++] = option;
    if (job->options->style) {
        arguments[count++] = "-M";
        arguments[count] = job->options->style;
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        job->spawn_failure = errno;
        return false;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, job->file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    lseek(job->file, 0, SEEK_SET);
    pid_t child;
    job->spawn_failure = posix_spawnp(&child, program, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    const bool is_read = !job->spawn_failure && file_read_all(ends[0], MAX_OUTPUT_SIZE, output);
    close(ends[0]);
    int status = 0;
    while (!job->spawn_failure && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return is_read && status == 0;
}

/* Such as "<_+0x1c>", after an address. */
static bool is_label(struct span word)
{
    return span_starts_with(word, span_of_string("<" WRAPPER_LABEL)) ||
           span_starts_with(word, span_of_string("<.text")) || span_starts_with(word, span_of_string("<$"));
}

static bool take_last_number(struct span word, uint64_t *number)
{
    size_t start = word.size;
    while (start && isxdigit(word.data[start - 1]))
        start--;
    return word_to_hex(span_from(word, start), number);
}

static void parse_line(struct job *job, struct span line, struct buffer *text)
{
    const struct span first = line_take_word(&line);
    struct disassembled instruction = {0};
    const size_t count = job->disassembly->instructions.count;
    if (first.size < 2 || first.data[first.size - 1] != ':' || !line.size ||
        !word_to_hex(span_slice(first, 0, first.size - 1), &instruction.address) ||
        instruction.address - job->code->address >= job->code->bytes.size ||
        (count && instruction.address <= job->disassembly->instructions.items[count - 1].address))
        return;
    text->size = 0;
    for (struct span word, before = {0}; (word = line_take_word(&line)).size; before = word) {
        if (!is_label(word)) {
            buffer_append_string(text, text->size ? " " : "");
            buffer_append(text, word.data, word.size);
            continue;
        }
        if (take_last_number(before, &instruction.target))
            instruction.target_end = text->size;
        const uint8_t *end = memchr(word.data, '>', word.size);
        if (end)
            buffer_append(text, end + 1, (size_t)(word.data + word.size - end - 1));
    }
    instruction.text = arena_copy(job->strings, buffer_string(text), text->size);
    array_push(&job->disassembly->instructions, instruction);
}

static bool try_program(struct job *job, const char *program)
{
    struct buffer output = {0}, text = {0};
    job->disassembly->instructions.count = 0;
    if (run_program(job, program, &output)) {
        struct span rest = buffer_span(&output);
        for (struct span line; lines_next(&rest, &line);)
            parse_line(job, line, &text);
    }
    buffer_deinit(&output);
    buffer_deinit(&text);
    return job->disassembly->instructions.count;
}

static bool try_programs(struct job *job, struct error *error)
{
    const char *own = job->options->program;
    if (own) {
        return try_program(job, own) ||
               (job->spawn_failure
                    ? fail(error, "cannot run %s: %s", own, strerror(job->spawn_failure))
                    : fail(error, "%s cannot disassemble this architecture; the package %s can", own,
                           job->toolchain->package));
    }
    for (const char *const *program = job->toolchain->programs; *program; program++)
        if (try_program(job, *program))
            return true;
    return try_program(job, "objdump") || try_program(job, "llvm-objdump") ||
           fail(error,
                "found no objdump for this architecture: install the package %s, or name one with --objdump; "
                "--no-instructions needs none",
                job->toolchain->package);
}

static bool run_job(struct job *job, const uint64_t *labels, size_t label_count, struct error *error)
{
    struct buffer wrapper = {0};
    append_wrapper(&wrapper, job->code, labels, label_count);
    job->file = memfd_create("code", MFD_CLOEXEC);
    const bool ok = job->file >= 0 && file_write_all(job->file, buffer_span(&wrapper))
                        ? try_programs(job, error)
                        : fail_errno(error, "cannot hand code to objdump");
    if (job->file >= 0)
        close(job->file);
    buffer_deinit(&wrapper);
    return ok;
}

static bool is_out_of_step(const struct disassembly *disassembly, uint64_t start)
{
    const struct disassembled *all = disassembly->instructions.items;
    const size_t count = count_up_to_key(all, disassembly->instructions.count, sizeof *all, start);
    return !count || all[count - 1].address != start;
}

bool disassemble(const struct disassembler_options *options, const struct machine_code *code,
                 const uint64_t *starts, size_t start_count, struct arena *strings,
                 struct disassembly *disassembly, struct error *error)
{
    struct job job = {options, toolchains, code, strings, .disassembly = disassembly};
    while (job.toolchain->machine != code->machine && job.toolchain->machine != EM_NONE)
        job.toolchain++;
    if (!run_job(&job, NULL, 0, error))
        return false;
    /* Data among the instructions, as JIT compilers leave it, throws a disassembler out of step. */
    ARRAY(uint64_t) labels = {0};
    for (size_t i = 0; i < start_count; i++)
        if (starts[i] - code->address < code->bytes.size && is_out_of_step(disassembly, starts[i]))
            array_push(&labels, starts[i]);
    const bool ok = !labels.count || run_job(&job, labels.items, labels.count, error);
    array_deinit(&labels);
    return ok;
}
