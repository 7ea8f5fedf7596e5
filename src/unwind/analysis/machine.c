#include "unwind/analysis/machine.h"

#include "base/cursor.h"
#include "unwind/analysis/hooks.h"

#include <stdlib.h>

static const struct value unknown = {0};

static bool is_constant(struct value value)
{
    return value_is_based_on(value, REGISTER_ZERO);
}

struct value value_add(const struct code *code, struct value value, int64_t addend)
{
    const uint64_t sum = (uint64_t)value.offset + (uint64_t)addend;
    const int64_t offset = sign_extend(sum, code->architecture->word_size * 8U);
    if (offset == value.offset)
        return value;
    if (value.kind == VALUE_LOADED && addend > INT8_MIN && addend < INT8_MAX && abs(value.added) < INT8_MAX) {
        value.added = (int16_t)(value.added + addend);
        return value;
    }
    if (value.kind != VALUE_SUM || !fits_offset(offset))
        return unknown;
    value.offset = (int32_t)offset;
    return value;
}

uint64_t value_constant(const struct code *code, struct value value)
{
    return code->architecture->word_size == 4 ? (uint32_t)value.offset : (uint64_t)value.offset;
}

static struct value constant(const struct code *code, uint64_t number)
{
    return value_add(code, value_initial(REGISTER_ZERO), (int64_t)number);
}

void machine_init(struct machine *machine, const struct architecture *architecture)
{
    for (unsigned number = 0; number < REGISTER_SLOTS; number++)
        machine->registers[number] =
            number < GENERAL_REGISTERS || number == REGISTER_ZERO ? value_initial(number) : unknown;
    machine->highest_sp = value_initial(architecture->sp);
    machine->old_sp = (struct location){.kind = LOCATION_UNDEFINED};
    machine->slot_count = 0;
}

static bool is_free_stack(const struct machine *machine, struct value address)
{
    return value_is_based_on(address, machine->highest_sp.base) &&
           address.offset < machine->highest_sp.offset;
}

static size_t find_slot(const struct machine *machine, struct value address)
{
    size_t index = 0;
    while (index < machine->slot_count && !value_equals(machine->slots[index].address, address))
        index++;
    return index;
}

struct value machine_load(const struct machine *machine, const struct code *code, struct value address)
{
    if (address.kind != VALUE_SUM)
        return unknown;
    const size_t index = find_slot(machine, address);
    if (index < machine->slot_count)
        return machine->slots[index].content;
    uint64_t literal;
    if (is_constant(address) &&
        code_read(code, value_constant(code, address), code->architecture->word_size, &literal))
        return constant(code, literal);
    if (is_free_stack(machine, address))
        return unknown; /* whatever is there came by a store that was not followed */
    return (struct value){VALUE_LOADED, address.base, 0, address.offset};
}

static void store(struct machine *machine, const struct architecture *architecture, struct value address,
                  struct value content)
{
    if (address.kind != VALUE_SUM ||
        (address.base != architecture->sp && !register_in(architecture->frame_pointers, address.base)))
        return;
    const size_t index = find_slot(machine, address);
    if (index == machine->slot_count) {
        /* Only a saved register is worth one of the few slots. */
        const uint32_t worth = architecture->callee_saved | architecture->frame_bases;
        const bool is_saved_register = content.kind == VALUE_SUM && content.offset == 0 &&
                                       (register_in(worth, content.base) || content.base == architecture->lr);
        const bool is_saved_again =
            content.kind == VALUE_LOADED && is_free_stack(machine, address) &&
            is_free_stack(machine,
                          (struct value){VALUE_SUM, content.base, 0, content.offset}); /* after a tail call */
        /* Code that aligns sp stores the old one from any register, over a stale copy. */
        const bool may_be_old_sp =
            !machine->slot_count && content.kind == VALUE_SUM && content.base < GENERAL_REGISTERS;
        if (!(is_saved_register || is_saved_again || may_be_old_sp) || index == MACHINE_SLOTS)
            return;
        machine->slot_count++;
    }
    machine->slots[index] = (struct slot){address, content};
}

static struct value add_registers(const struct code *code, const struct effect *effect, struct value base,
                                  struct value other)
{
    if (is_constant(other)) {
        const uint64_t amount = (uint64_t)other.offset << (effect->constant & 63);
        return value_add(code, base, (int64_t)(effect->operation == OP_SUBTRACT ? -amount : amount));
    }
    if (is_constant(base) && effect->operation == OP_ADD && effect->constant == 0 && other.kind == VALUE_SUM)
        return value_add(code, other, base.offset);
    return unknown;
}

static struct value insert(const struct code *code, const struct effect *effect, struct value value)
{
    const unsigned shift = effect->other & 63U;
    const uint64_t mask = effect->operation == OP_INSERT_8 ? 0xff : 0xffff;
    const uint64_t kept = (uint64_t)value.offset & ~(mask << shift);
    return is_constant(value) ? constant(code, kept | ((uint64_t)effect->constant & mask) << shift) : unknown;
}

static void forget(struct machine *machine, uint32_t registers)
{
    for (; registers; registers &= registers - 1)
        machine->registers[__builtin_ctz(registers)] = unknown;
}

void machine_execute(struct machine *machine, const struct code *code, const struct instruction *instruction)
{
    struct value *registers = machine->registers;
    registers[REGISTER_TARGET] = unknown;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        struct value result = registers[effect->value];
        switch (effect->operation) {
        case OP_ADD_CONSTANT:
            result = value_add(code, registers[effect->base], effect->constant);
            break;
        case OP_ADD:
        case OP_SUBTRACT:
            result = add_registers(code, effect, registers[effect->base], registers[effect->other]);
            break;
        case OP_INSERT_16:
        case OP_INSERT_8:
            result = insert(code, effect, result);
            break;
        case OP_LOAD:
            result = machine_load(machine, code, value_add(code, registers[effect->base], effect->constant));
            break;
        default:
            store(machine, code->architecture, value_add(code, registers[effect->base], effect->constant),
                  result);
        }
        if (effect->value < REGISTER_ZERO)
            registers[effect->value] = result;
    }
    forget(machine, instruction->clobbered);
    const struct value sp = registers[code->architecture->sp];
    if (sp.kind == VALUE_SUM && !is_free_stack(machine, sp))
        machine->highest_sp = sp;
}

unsigned register_that_keeps_lr(const struct code *code, struct position return_address)
{
    const struct analysis_hooks *hooks = code->architecture->analysis;
    return hooks->keeps_lr ? hooks->keeps_lr(code, return_address) : NO_REGISTER;
}

/* Hand-written code knows which registers its own helpers leave alone, and keeps its return address in one.
 * No code reads a register that its callee may have clobbered, so it does no harm to keep those too. */
static uint32_t find_kept_by_helper(const struct machine *machine, const struct architecture *architecture)
{
    if (!has_link_register(architecture))
        return 0;
    uint32_t kept = 0;
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct value value = machine->registers[number];
        if (value.kind == VALUE_SUM && value.base < GENERAL_REGISTERS &&
            (value.base == architecture->sp ? !register_in(architecture->frame_bases, number)
                                            : !value.offset))
            kept |= REGISTER_BIT(number);
    }
    return kept & ~(architecture->result_registers | REGISTER_BIT(architecture->lr));
}

void machine_return_from_call(struct machine *machine, const struct code *code, struct position at)
{
    const unsigned keeper = register_that_keeps_lr(code, at);
    forget(machine, ~(code->architecture->callee_saved | REGISTER_BIT(code->architecture->sp) |
                      (keeper == NO_REGISTER ? 0 : REGISTER_BIT(keeper)) |
                      find_kept_by_helper(machine, code->architecture)));
}

const struct slot *machine_find_saved(const struct machine *machine, unsigned number)
{
    for (size_t i = 0; i < machine->slot_count; i++)
        if (value_equals(machine->slots[i].content, value_initial(number)))
            return &machine->slots[i];
    return NULL;
}

const struct slot *machine_find_in_frame(const struct machine *machine,
                                         const struct architecture *architecture, unsigned number)
{
    const struct slot *slot = machine_find_saved(machine, number);
    const struct value sp = machine->registers[architecture->sp];
    if (!slot || slot->address.base != architecture->sp || slot->address.offset >= 0)
        return NULL;
    return value_is_based_on(sp, architecture->sp) && slot->address.offset < sp.offset ? NULL : slot;
}

int32_t sp_change(const struct code *code, const struct instruction *instruction)
{
    if (!register_in(written_registers(instruction), code->architecture->sp))
        return 0;
    struct machine machine;
    machine_init(&machine, code->architecture);
    machine_execute(&machine, code, instruction);
    return machine_sp_change(&machine, code->architecture);
}

bool uses_callers_pointer(const struct machine *machine, const struct architecture *architecture,
                          const struct instruction *instruction)
{
    const struct effect *effect = &instruction->effects[0];
    return instruction->effect_count &&
           (effect->operation == OP_LOAD || effect->operation == OP_STORE ||
            effect->value == architecture->sp) &&
           register_in(architecture->callee_saved, effect->base) &&
           value_equals(machine->registers[effect->base], value_initial(effect->base));
}
