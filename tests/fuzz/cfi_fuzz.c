/* Call frame information and its expressions. The first byte picks the architecture and the kind of section,
 * and the second is the size of .eh_frame_hdr, which comes next. */
#include "fuzz/fuzz.h"

#include "base/cursor.h"
#include "unwind/tables/cfi_program.h"
#include "unwind/walk/frame_stack.h"

enum {
    SECTION_ADDRESS = 0x2000,
    DEPTH = 4,
};

static void apply(const struct architecture *architecture, const struct rule *rule, struct span bytes)
{
    const struct task task = {architecture, .registers = {.mask = UINT64_MAX, .values = bytes}};
    struct frame_stack stack = {0};
    frame_stack_reset(&stack, &task, &(struct snapshot){.bytes = bytes}, 0x1000);
    uint64_t value;
    for (size_t depth = 0; depth < DEPTH && frame_stack_apply(&stack, depth, rule, &value); depth++) {
        const struct walked_frame caller = {.pc = value, .sp = stack.frames.items[depth].cfa};
        for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
            if (register_in(rule->changed, number))
                frame_stack_evaluate(&stack, depth, rule->registers[number], &value);
        array_push(&stack.frames, caller);
    }
    array_deinit(&stack.frames);
}

static void look_up(const struct architecture *architecture, const struct cfi_index *index, uint64_t address)
{
    struct cfi_entry entry;
    struct rule rule;
    if (!cfi_index_find(index, address, &entry))
        return;
    if (cfi_find_rule(&entry, architecture, address, &rule))
        apply(architecture, &rule, index->section.bytes);
    if (cfi_find_rule(&entry, architecture, entry.end - 1, &rule))
        apply(architecture, &rule, index->section.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_little_endian((struct span){data, size});
    const uint8_t choice = cursor_u8(&input);
    const struct architecture *architecture = architecture_of((enum arch)(1 + choice % 3));
    const struct cfi_section header = {cursor_take(&input, cursor_u8(&input)), 0x1f00,
                                       architecture->word_size, false};
    const struct cfi_section section = {cursor_take(&input, cursor_left(&input)), SECTION_ADDRESS,
                                        architecture->word_size, choice >= 0x80};
    struct cfi_index index;
    cfi_index_init(&index, &section, &header);
    look_up(architecture, &index, 0x1000);
    for (size_t i = 0; i < index.rows.count && i < 4; i++)
        look_up(architecture, &index, index.rows.items[i].start);
    cfi_index_deinit(&index);
    return 0;
}
