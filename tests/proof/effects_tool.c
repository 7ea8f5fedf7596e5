/* Checks the instruction decoders against the processor: at each step of a trace, the decoded effects must
 * account for every register that changed, and every value that they predict must be the one that came.
 *
 *     effects_tool TRACE
 *
 * Prints each disagreement, then the numbers of steps and of predicted values. */
#include "support/trace.h"
#include "unwind/architecture.h"

#include <inttypes.h>
#include <stdio.h>

struct value {
    uint64_t bits;
    bool is_known;
};

struct prediction {
    struct value registers[REGISTER_SLOTS];
    struct {
        uint64_t address, word;
    } stores[MAX_EFFECTS];
    size_t store_count;
};

static unsigned register_count(const struct traced_machine *machine)
{
    return machine->arch == ARCH_X86_64 ? 16 : machine->arch == ARCH_RISCV64 ? 32 : machine->pc;
}

static uint64_t dwarf_register(const struct traced_machine *machine, const struct step *step, unsigned number)
{
    static const uint8_t x86_places[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};
    static const uint8_t i386_places[] = {0, 2, 3, 1, 7, 6, 4, 5};
    if (machine->arch == ARCH_I386)
        return step->registers[i386_places[number]];
    if (machine->arch == ARCH_RISCV64 && !number)
        return 0;
    return step->registers[machine->arch == ARCH_X86_64 ? x86_places[number] : number];
}

/* Only loads from the stack can be predicted. */
static void apply(const struct trace *trace, const struct effect *effect, struct prediction *prediction)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * trace->machine->word_size),
                   constant = (uint64_t)effect->constant;
    const struct value base = prediction->registers[effect->base];
    const uint64_t sum = (base.bits + constant) & mask;
    struct value *value = &prediction->registers[effect->value];
    if (effect->operation == OP_ADD_CONSTANT) {
        *value = (struct value){sum, base.is_known};
    } else if (effect->operation == OP_INSERT_16 || effect->operation == OP_INSERT_8) {
        const uint64_t field = effect->operation == OP_INSERT_8 ? 0xff : 0xffff;
        value->bits = (value->bits & ~(field << effect->other)) | constant << effect->other;
    } else if (effect->operation == OP_LOAD) {
        value->is_known = base.is_known && trace_read_word(trace, sum, &value->bits) &&
                          sum >= trace->step.registers[trace->machine->sp];
    } else if (effect->operation != OP_STORE) {
        const struct value other = prediction->registers[effect->other];
        const uint64_t term =
            effect->operation == OP_ADD ? other.bits << constant : -(other.bits << constant);
        *value = (struct value){(base.bits + term) & mask, base.is_known && other.is_known};
    } else if (base.is_known && value->is_known) {
        prediction->stores[prediction->store_count].address = sum;
        prediction->stores[prediction->store_count++].word = value->bits;
    }
}

static void predict(const struct trace *trace, const struct instruction *instruction,
                    struct prediction *prediction)
{
    const struct traced_machine *machine = trace->machine;
    const uint64_t next = trace->step.registers[machine->pc] + instruction->size;
    *prediction = (struct prediction){.registers[REGISTER_ZERO].is_known = true};
    for (unsigned i = 0; i < register_count(machine); i++)
        prediction->registers[i] = (struct value){dwarf_register(machine, &trace->step, i), true};
    for (size_t i = 0; i < instruction->effect_count; i++)
        apply(trace, &instruction->effects[i], prediction);
    for (unsigned i = 0; i < register_count(machine); i++)
        prediction->registers[i].is_known &= !(instruction->clobbered >> i & 1);

    if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL)
        prediction->registers[REGISTER_TARGET] =
            (struct value){instruction->flow == FLOW_NEXT ? next : instruction->target, true};
    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_CALL_INDIRECT)
        return;
    if (machine->lr < 0)
        prediction->registers[architecture_of(machine->arch)->sp].bits -= machine->word_size;
    else
        prediction->registers[machine->lr] = (struct value){next | trace->step.is_thumb, true};
}

/* Returns the number of values that came true, or -1 if one did not. */
static int verify(const struct trace *trace, const struct step *before, const struct prediction *prediction)
{
    const struct traced_machine *machine = trace->machine;
    int count = 0;
    for (unsigned i = 0; i < register_count(machine); i++) {
        const struct value value = prediction->registers[i];
        /* A signature counts as no change. The instructions that every processor accepts sign x17 or lr. */
        const uint64_t mask =
            machine->arch == ARCH_ARM64 && (i == 17 || i == 30) ? machine->code_mask : UINT64_MAX;
        if (value.is_known && (value.bits ^ dwarf_register(machine, &trace->step, i)) & mask)
            return -1;
        count += value.is_known && value.bits != dwarf_register(machine, before, i);
    }
    for (size_t i = 0; i < prediction->store_count; i++) {
        uint64_t word;
        if (prediction->stores[i].address < trace->step.registers[machine->sp] ||
            !trace_read_word(trace, prediction->stores[i].address, &word))
            continue;
        if (word != prediction->stores[i].word)
            return -1;
        count++;
    }
    const struct value target = prediction->registers[REGISTER_TARGET];
    const uint64_t pc = trace->step.registers[machine->pc];
    const bool repeats = machine->lr < 0 && pc == before->registers[machine->pc]; /* rep */
    return target.is_known && (target.bits & machine->code_mask) != pc && !repeats ? -1 : count;
}

/* Whether all that happened is that the instruction's condition failed. */
static bool was_skipped(const struct trace *trace, const struct step *before,
                        const struct instruction *instruction)
{
    const struct traced_machine *machine = trace->machine;
    const bool may_be_in_it_block = before->is_thumb;
    for (unsigned i = 0; i < register_count(machine); i++)
        if (dwarf_register(machine, before, i) != dwarf_register(machine, &trace->step, i))
            return false;
    return (instruction->condition != CONDITION_ALWAYS || may_be_in_it_block) &&
           trace->step.registers[machine->pc] == before->registers[machine->pc] + instruction->size;
}

static enum isa isa_of(const struct trace *trace)
{
    return trace->step.is_thumb ? ISA_THUMB : architecture_of(trace->machine->arch)->isa;
}

int main(int argc, char **argv)
{
    struct trace *trace = argc == 2 ? trace_load(argv[1]) : NULL;
    if (!trace)
        return 2;
    size_t steps = 0, values = 0;
    struct cursor position = trace_rewind(trace);
    for (trace_replay(trace, &position); cursor_left(&position); steps++) {
        const struct step before = trace->step;
        const uint64_t pc = before.registers[trace->machine->pc];
        struct instruction instruction;
        struct prediction prediction;
        const bool is_valid = instruction_decode(
            isa_of(trace), (struct span){before.code, sizeof before.code}, pc, &instruction);
        if (is_valid)
            predict(trace, &instruction, &prediction);
        trace_replay(trace, &position);
        if (trace->step.enters_handler || (is_valid && instruction.flow == FLOW_SYSTEM_CALL))
            continue;
        const int count = is_valid ? verify(trace, &before, &prediction) : -1;
        if (count >= 0)
            values += (size_t)count;
        else if (!is_valid || !was_skipped(trace, &before, &instruction))
            printf("disagrees at %#" PRIx64 " on %08" PRIx32 "\n", pc, step_code_word(&before));
    }
    printf("%zu %zu\n", steps, values);
    trace_destroy(trace);
    return 0;
}
