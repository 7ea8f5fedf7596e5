#include "unwind/tables/exidx.h"

#include "base/cursor.h"
#include "unwind/tables/format.h"

#include <elf.h>

enum {
    ROW_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
    SP = 13,
    LR = 14,
    PC = 15,
};

static bool is_compact(uint32_t word)
{
    return word >> 31;
}

/* The address that a 31-bit self-relative field names. */
static uint32_t follow(uint64_t field, uint32_t word)
{
    return (uint32_t)(field + (uint64_t)sign_extend(word, 31));
}

static uint32_t index_word(const struct exidx_table *table, size_t offset)
{
    struct cursor cursor = cursor_little_endian(span_from(table->index, offset));
    return cursor_u32(&cursor);
}

static uint32_t row_start(const struct exidx_table *table, size_t row)
{
    return follow(table->address + row * ROW_SIZE, index_word(table, row * ROW_SIZE)) & ~UINT32_C(1);
}

static void take_opcodes(struct exidx_entry *entry, uint32_t word, unsigned count)
{
    while (count--)
        entry->opcodes[entry->opcode_count++] = (uint8_t)(word >> 8 * count);
}

static bool read_opcodes(uint32_t word, struct cursor *rest, struct exidx_entry *entry)
{
    unsigned more_words = 0;
    if (!is_compact(word)) {
        /* `word` is a personality routine. Those of gcc, clang and rustc all continue in this way. */
        word = cursor_u32(rest);
        more_words = word >> 24;
        take_opcodes(entry, word, 3);
    } else if (word >> 24 == 0x80) {
        take_opcodes(entry, word, 3);
    } else if (word >> 24 <= 0x82) {
        more_words = word >> 16 & 0xff;
        take_opcodes(entry, word, 2);
    } else {
        return false;
    }
    while (more_words--)
        take_opcodes(entry, cursor_u32(rest), 4);
    return !rest->failed;
}

bool exidx_find(const struct exidx_table *table, uint64_t address, struct exidx_entry *entry)
{
    const size_t count = table->index.size / ROW_SIZE;
    size_t next = 0;
    for (size_t high = count; next < high;) {
        const size_t middle = next + (high - next) / 2;
        if (row_start(table, middle) <= address)
            next = middle + 1;
        else
            high = middle;
    }
    if (!next)
        return false;
    entry->start = row_start(table, next - 1);
    entry->end = next < count ? row_start(table, next) : UINT32_MAX;
    entry->opcode_count = 0;

    const size_t field = next * ROW_SIZE - 4;
    uint32_t word = index_word(table, field);
    struct cursor rest = cursor_little_endian((struct span){0});
    entry->can_unwind = word != CANNOT_UNWIND;
    if (entry->can_unwind && !is_compact(word)) {
        rest = cursor_little_endian(table->bytes_at(table->file, follow(table->address + field, word)));
        word = cursor_u32(&rest);
    }
    entry->can_unwind = entry->can_unwind && read_opcodes(word, &rest, entry);
    return true;
}

/* The opcodes move a virtual stack pointer, which is the rule's CFA, and pop registers from it. */
struct exidx_interpreter {
    struct cursor opcodes;
    struct rule *rule;
};

static bool move_sp(struct exidx_interpreter *interpreter, int64_t distance)
{
    struct location *sp = &interpreter->rule->cfa;
    if (sp->kind != LOCATION_VALUE || !fits_offset(sp->offset + distance))
        return false;
    sp->offset = (int32_t)(sp->offset + distance);
    return true;
}

static bool pop_registers(struct exidx_interpreter *interpreter, uint32_t registers)
{
    struct rule *rule = interpreter->rule;
    for (unsigned number = 0; number <= PC; number++) {
        if (!register_in(registers, number))
            continue;
        rule->registers[number] = location_memory(rule->cfa.base, rule->cfa.offset);
        if (!move_sp(interpreter, 4))
            return false;
    }
    if (register_in(registers, SP)) {
        rule->cfa = rule->registers[SP];
        rule->registers[SP] = (struct location){0};
    }
    return registers != 0;
}

static bool take_sp_from(struct exidx_interpreter *interpreter, unsigned number)
{
    const struct location popped = interpreter->rule->registers[number];
    interpreter->rule->cfa = popped.kind == LOCATION_SAME ? location_value(number, 0) : popped;
    return number != SP && number != PC;
}

/* The opcodes from 0xb1 up. Most pop coprocessor registers, of which only the size matters. */
static bool execute_high(struct exidx_interpreter *interpreter, uint8_t opcode)
{
    struct cursor *opcodes = &interpreter->opcodes;
    switch (opcode) {
    case 0xb1: {
        const uint8_t registers = cursor_u8(opcodes);
        return registers < 16 && pop_registers(interpreter, registers);
    }
    case 0xb2: {
        const uint64_t words = cursor_uleb128(opcodes);
        return words <= INT32_MAX && move_sp(interpreter, 0x204 + 4 * (int64_t)words);
    }
    case 0xb3: /* saved by FSTMX, which adds a word */
        return move_sp(interpreter, 8 * ((cursor_u8(opcodes) & 15) + 1) + 4);
    case 0xb4: /* a return address's authentication code */
        return move_sp(interpreter, 4);
    case 0xb5:
        return true;
    case 0xc6:
    case 0xc8:
    case 0xc9:
        return move_sp(interpreter, 8 * ((cursor_u8(opcodes) & 15) + 1));
    case 0xc7: {
        const uint8_t registers = cursor_u8(opcodes);
        return registers && registers < 16 && move_sp(interpreter, 4 * __builtin_popcount(registers));
    }
    default:
        if ((opcode & 0xf8) == 0xb8)
            return move_sp(interpreter, 8 * ((opcode & 7) + 1) + 4);
        return ((opcode & 0xf8) == 0xc0 || (opcode & 0xf8) == 0xd0) &&
               move_sp(interpreter, 8 * ((opcode & 7) + 1));
    }
}

static bool execute(struct exidx_interpreter *interpreter, uint8_t opcode)
{
    if (opcode < 0x80)
        return move_sp(interpreter, (opcode & 0x40 ? -4 : 4) * ((opcode & 0x3f) + 1));
    if (opcode < 0x90) /* an empty mask refuses to unwind */
        return pop_registers(interpreter, ((opcode & 15U) << 8 | cursor_u8(&interpreter->opcodes)) << 4);
    if (opcode < 0xa0)
        return take_sp_from(interpreter, opcode & 15U);
    if (opcode < FINISH)
        return pop_registers(interpreter,
                             ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8 ? REGISTER_BIT(LR) : 0));
    return execute_high(interpreter, opcode);
}

bool exidx_find_rule(const struct exidx_entry *entry, const struct architecture *architecture,
                     struct rule *rule)
{
    if (!entry->can_unwind)
        return false;
    rule_init(rule, architecture, SOURCE_EXIDX);
    struct exidx_interpreter interpreter = {
        cursor_little_endian((struct span){entry->opcodes, entry->opcode_count}), rule};
    for (uint8_t opcode;
         cursor_left(&interpreter.opcodes) && (opcode = cursor_u8(&interpreter.opcodes)) != FINISH;)
        if (!execute(&interpreter, opcode))
            return false;

    const unsigned returns_through = rule->registers[PC].kind != LOCATION_SAME ? PC : LR;
    if (rule->registers[returns_through].kind != LOCATION_SAME)
        rule->return_address = rule->registers[returns_through];
    rule->registers[PC] = (struct location){0};
    rule_finish(rule, architecture);
    return !interpreter.opcodes.failed;
}

static struct span loaded_bytes_at(const void *image, uint64_t address)
{
    return elf_bytes_at(image, address);
}

static void *index_create(struct module *module, const struct architecture *architecture)
{
    (void)architecture;
    struct exidx_table table = {.bytes_at = loaded_bytes_at, .file = module_code(module)};
    table.index = find_loaded_table(module_code(module), PT_ARM_EXIDX, ".ARM.exidx", &table.address);
    return copy_bytes(&table, sizeof table);
}

static bool find(const void *table, const struct architecture *architecture, uint64_t address,
                 struct table_entry *entry, struct rule *rule)
{
    struct exidx_entry found;
    if (!exidx_find(table, address, &found) || !found.can_unwind)
        return false;
    *entry = (struct table_entry){found.start, found.end, .is_one_function = false};
    return !rule || exidx_find_rule(&found, architecture, rule);
}

const struct table_format exidx_format = {index_create, free, find};
