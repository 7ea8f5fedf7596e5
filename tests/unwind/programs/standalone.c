/* A static program that unwinds its own stack from a signal handler, with the unwinder and nothing else of
 * unspool's. Prints the address of each frame and what gave it, then whether the stack is complete. */
#include "unwind/unwinder.h"

#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define KEPT __attribute__((noinline, used))

enum {
    MAX_FILE_SIZE = 16 << 20,
    SP = 13,
    PC = 15,
};

static const struct elf_image *program;
static const char *stack_end;
static uint64_t registers[PC + 1];
static uint8_t stack[1 << 16];
static size_t stack_size;

static const struct elf_image *code(struct module *module)
{
    (void)module;
    return program;
}

static const struct elf_image *no_debug_file(struct module *module)
{
    (void)module;
    return NULL;
}

static bool find_code(const void *module, uint64_t address, struct code_place *place)
{
    place->module = (struct module *)module;
    return elf_address_to_offset(program, address, &place->offset);
}

static void take_sample(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    const unsigned long *saved = (const unsigned long *)&((const ucontext_t *)context)->uc_mcontext + 3;
    for (size_t i = 0; i <= PC; i++)
        registers[i] = saved[i];
    const char *sp = (const char *)saved[SP];
    stack_size = MIN((size_t)(stack_end - sp), sizeof stack);
    memcpy(stack, sp, stack_size);
}

static KEPT int inner(void)
{
    return raise(SIGUSR1) + 1;
}

static KEPT int outer(void)
{
    return inner() + 1;
}

int main(int argc, char **argv)
{
    static uint8_t bytes[MAX_FILE_SIZE];
    FILE *file = fopen(argv[argc - 1], "rb");
    struct error error;
    if (file)
        program =
            elf_image_create("self", (struct span){bytes, fread(bytes, 1, sizeof bytes, file)}, NULL, &error);
    stack_end = (const char *)argv;
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO}, NULL);
    if (!program || outer() != 2)
        return 1;

    static const struct module_source source = {.code = code, .debug_file = no_debug_file};
    static struct module module = {.source = &source, .kind = MODULE_FILE};
    const struct task task = {
        .architecture = architecture_of_image(program),
        .map = {find_code, &module, .version = 1},
        .registers = {(1U << (PC + 1)) - 1, {(const uint8_t *)registers, sizeof registers}, false},
        .pc = registers[PC],
    };
    struct backtrace backtrace = {0};
    struct unwound result;
    backtrace_begin(&backtrace, DEFAULT_MAX_STACK, &result);
    if (!unwind_snapshot(unwinder_create(), &task,
                         &(struct snapshot){registers[SP], .bytes = {stack, stack_size}}, &backtrace))
        return 1;
    array_for_each (frame, &backtrace.frames)
        printf("%llx %s\n", (unsigned long long)frame_blamed_offset(frame->address, frame->kind),
               via_name(frame->via));
    puts(result.end == END_ROOT ? "complete" : "incomplete");
    return 0;
}
