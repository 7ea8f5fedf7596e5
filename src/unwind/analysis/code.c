#include "unwind/analysis/code.h"

#include "unwind/analysis/hooks.h"

#include <elf.h>

bool code_init(struct code *code, struct module *module, uint64_t address)
{
    const struct elf_image *image = module_code(module);
    *code = (struct code){.architecture = architecture_of_image(image), .module = module, .image = image};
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

bool code_decode(const struct code *code, struct position at, struct instruction *instruction)
{
    const struct analysis_hooks *hooks = code->architecture->analysis;
    if (!code_decode_alone(code, at, instruction))
        return false;
    if (hooks->read_in_context)
        hooks->read_in_context(code, at, instruction);
    return true;
}

struct isa_candidates guess_isa(const struct code *code, uint64_t address)
{
    const struct architecture *architecture = code->architecture;
    return architecture->analysis->guess_isa
               ? architecture->analysis->guess_isa(code, address)
               : (struct isa_candidates){.likelier = {address, architecture->isa}};
}

bool is_literal(const struct code *code, struct position at)
{
    const struct analysis_hooks *hooks = code->architecture->analysis;
    return hooks->is_literal && hooks->is_literal(code, at);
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
