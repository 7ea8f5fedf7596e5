#include "unwind/analysis/code.h"

#include "base/cursor.h"

#include <elf.h>

bool code_init(struct code *code, struct binary *binary, uint64_t address)
{
    const struct elf_image *image = binary_code(binary);
    *code = (struct code){.architecture = architecture_of_image(image), .binary = binary, .image = image};
    for (size_t i = 0; code->architecture && i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        if (segment->type == PT_LOAD && segment->flags & PF_X &&
            address - segment->address < segment->file_size) {
            code->bytes = span_slice(image->file, segment->offset, segment->file_size);
            code->address = segment->address;
            break;
        }
    }
    return code->bytes.size > 0;
}

bool code_read(const struct code *code, uint64_t address, size_t size, uint64_t *value)
{
    struct cursor cursor = cursor_little_endian(code_from(code, address));
    *value = cursor_unsigned(&cursor, size);
    return !cursor.failed;
}

bool is_literal(const struct code *code, struct position at)
{
    uint64_t word;
    return code->architecture->has_thumb && at.address % 4 == 0 && code_read(code, at.address, 4, &word) &&
           looks_like_literal((uint32_t)word) &&
           (at.isa == ISA_ARM || (uint16_t)word < FIRST_WIDE_THUMB_PREFIX || word >> 31);
}

bool ends_block(const struct instruction *instruction)
{
    return instruction->condition == CONDITION_ALWAYS && instruction->flow != FLOW_NEXT &&
           instruction->flow != FLOW_SYSTEM_CALL && !is_call(instruction);
}

uint32_t written_registers(const struct instruction *instruction)
{
    uint32_t written = instruction->clobbered;
    for (size_t i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].operation != OP_STORE &&
            instruction->effects[i].value < GENERAL_REGISTERS)
            written |= REGISTER_BIT(instruction->effects[i].value);
    return written;
}

bool saves_link_register(const struct architecture *architecture, const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->operation == OP_STORE && effect->value == architecture->lr &&
            effect->base == architecture->sp)
            return true;
    }
    return false;
}
