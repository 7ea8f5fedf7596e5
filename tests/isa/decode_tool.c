/* decode_tool x86-64|arm64|arm|thumb|riscv64|i386
 *
 * For each line "ADDRESS BYTES" of hexadecimal input, prints "SIZE FLOW CONDITION TARGET WRITTEN-REGISTERS",
 * or "invalid". It fails if an instruction still decodes without its last byte. */
#include "base/compiler.h"
#include "isa/instruction.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t written_registers(const struct instruction *instruction)
{
    uint32_t written = instruction->clobbered;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->operation != OP_STORE && effect->value < REGISTER_TARGET)
            written |= UINT32_C(1) << effect->value;
    }
    return written;
}

static bool decode_line(enum isa isa, char *line)
{
    static const char *const flows[] = {
        [FLOW_NEXT] = "next",
        [FLOW_JUMP] = "jump",
        [FLOW_CALL] = "call",
        [FLOW_JUMP_INDIRECT] = "jump-indirect",
        [FLOW_CALL_INDIRECT] = "call-indirect",
        [FLOW_RETURN] = "return",
        [FLOW_JUMP_TABLE] = "jump-table",
        [FLOW_SYSTEM_CALL] = "system-call",
        [FLOW_TRAP] = "trap",
    };
    const uint64_t address = strtoull(line, &line, 16);
    uint8_t bytes[32];
    size_t size = 0;
    for (line++; line[0] && line[1] && size < sizeof bytes; line += 2)
        bytes[size++] = (uint8_t)strtoul((char[]){line[0], line[1], 0}, NULL, 16);

    struct instruction instruction;
    if (!instruction_decode(isa, (struct span){bytes, size}, address, &instruction)) {
        puts("invalid");
        return true;
    }
    printf("%u %s %u %" PRIu64 " %" PRIu32 "\n", instruction.size, flows[instruction.flow],
           instruction.condition, instruction.target, written_registers(&instruction));
    return !instruction_decode(isa, (struct span){bytes, instruction.size - 1U}, address, &instruction);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {
        [ISA_X86_64] = "x86-64", [ISA_ARM64] = "arm64",     [ISA_ARM] = "arm",
        [ISA_THUMB] = "thumb",   [ISA_RISCV64] = "riscv64", [ISA_I386] = "i386"};
    size_t isa = 0;
    while (argc == 2 && isa < COUNT_OF(names) && strcmp(argv[1], names[isa]) != 0)
        isa++;
    if (argc != 2 || isa == COUNT_OF(names))
        return 2;
    for (char line[128]; fgets(line, sizeof line, stdin);)
        if (!decode_line((enum isa)isa, line))
            return 1;
    return 0;
}
