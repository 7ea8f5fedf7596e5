/* The decoders, every analysis, and the runtimes. The first byte picks the instruction set, and the second a
 * place in the code. */
#include "fuzz/fuzz.h"

#include "base/cursor.h"
#include "support/bare_module.h"
#include "unwind/analysis/forward.h"
#include "unwind/analysis/replay.h"
#include "unwind/unwinder.h"

#include <elf.h>

static void analyse(struct explorer *explorer, const struct code *code, struct position at,
                    bool is_return_address)
{
    struct rule rule;
    const struct forward_query onward = {at, is_return_address, .predication = UNPREDICATED};
    analyse_forward(explorer, code, &onward, &rule);
    for (int knows_start = 0; knows_start < 2; knows_start++) {
        const struct replay_query query = {at, is_return_address, .start = knows_start ? code->address : 0,
                                           .stops_when_linked = is_return_address};
        struct replayed replayed;
        replay(explorer, code, &query, &replayed);
        replayed_rule(&replayed, code, &rule);
        replayed_rule_by_pointer(&replayed, code, &rule);
        replayed_is_linked(&replayed, code);
    }
}

#define APPEND_HEADERS(file, bits, machine, size)                                           \
    do {                                                                                    \
        const struct {                                                                      \
            Elf##bits##_Ehdr header;                                                        \
            Elf##bits##_Phdr segment;                                                       \
        } headers = {                                                                       \
            {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, ELFDATA2LSB, EV_CURRENT}, \
             ET_EXEC,                                                                       \
             machine,                                                                       \
             EV_CURRENT,                                                                    \
             .e_entry = CODE_OFFSET,                                                        \
             .e_phoff = sizeof headers.header,                                              \
             .e_phentsize = sizeof headers.segment,                                         \
             .e_phnum = 1},                                                                 \
            {.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = (size), .p_memsz = (size)},    \
        };                                                                                  \
        buffer_append(file, &headers, sizeof headers);                                      \
    } while (0)

enum {
    CODE_OFFSET = 256,
};

/* A program of nothing but that code. */
static void wrap_in_elf(const struct architecture *architecture, struct span code, struct buffer *file)
{
    static const uint16_t machines[] = {[ARCH_X86_64] = EM_X86_64,
                                        [ARCH_ARM64] = EM_AARCH64,
                                        [ARCH_ARM] = EM_ARM,
                                        [ARCH_RISCV64] = EM_RISCV,
                                        [ARCH_I386] = EM_386};
    const uint32_t size = (uint32_t)(CODE_OFFSET + code.size);
    if (architecture->word_size == 8)
        APPEND_HEADERS(file, 64, machines[architecture->id], size);
    else
        APPEND_HEADERS(file, 32, machines[architecture->id], size);
    while (file->size < CODE_OFFSET)
        buffer_append_char(file, 0);
    buffer_append(file, code.data, code.size);
}

/* Every register and every word of the stack is the place's address. */
static void unwind_at(const struct code *code, struct position at)
{
    struct buffer file = {0};
    wrap_in_elf(code->architecture, code->bytes, &file);
    struct error error;
    struct elf_image *image = elf_image_create("fuzzed", buffer_span(&file), NULL, &error);
    struct bare_module bare;
    bare_module_init(&bare, image);

    uint64_t words[64];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = at.address + (at.isa != code->architecture->isa);
    const struct span bytes = {(const uint8_t *)words, sizeof words};
    struct task task = bare_module_task(&bare);
    task.registers = (struct sampled_registers){.mask = UINT64_MAX, .values = bytes};
    task.pc = at.address;

    struct unwinder *unwinder = unwinder_create();
    struct backtrace backtrace = {0};
    struct unwound result;
    backtrace_begin(&backtrace, COUNT_OF(words), &result);
    unwind_snapshot(unwinder, &task, &(struct snapshot){.sp = at.address, .bytes = bytes}, &backtrace);
    backtrace_begin(&backtrace, COUNT_OF(words), &result);
    unwind_chain(unwinder, &task, cursor_over(bytes, false), &backtrace);
    uint64_t start;
    unwind_function_start(&bare.module, at.address, &start);

    backtrace_deinit(&backtrace);
    unwinder_destroy(unwinder);
    module_deinit(&bare.module);
    elf_image_destroy(image);
    buffer_deinit(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum arch architectures[] = {
        [ISA_X86_64] = ARCH_X86_64, [ISA_ARM64] = ARCH_ARM64,     [ISA_ARM] = ARCH_ARM,
        [ISA_THUMB] = ARCH_ARM,     [ISA_RISCV64] = ARCH_RISCV64, [ISA_I386] = ARCH_I386};
    struct cursor input = cursor_little_endian((struct span){data, size});
    const enum isa isa = (enum isa)(cursor_u8(&input) % COUNT_OF(architectures));
    const size_t place = (size_t)cursor_u8(&input) * isa_alignment(isa);
    const struct code code = {architecture_of(architectures[isa]), cursor_take(&input, cursor_left(&input)),
                              .address = CODE_OFFSET};
    if (place >= code.bytes.size)
        return 0;

    const struct position at = {code.address + place, isa};
    struct explorer explorer = {0};
    analyse(&explorer, &code, at, false);
    analyse(&explorer, &code, at, true);
    explorer_deinit(&explorer);
    unwind_at(&code, at);
    return 0;
}
