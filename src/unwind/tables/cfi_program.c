#include "unwind/tables/cfi_program.h"

#include "base/cursor.h"
#include "unwind/tables/dwarf_codes.h"

enum {
    MAX_REMEMBERED_ROWS = 16,
    /* Return addresses are stripped whether signed or not, so these change nothing. */
    CFA_SET_RA_STATE = 0x2b,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE = 0x2d,
};

struct interpreter {
    const struct cfi_entry *entry;
    struct cursor program;
    uint64_t address; /* at which `row` begins to apply */
    struct cfi_row *row;
    struct location
        register_cfa; /* the last CFA that was no expression: its halves can be redefined singly */
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED_ROWS];
    size_t remembered_count;
};

static int32_t checked_offset(struct interpreter *interpreter, int64_t value, int64_t factor)
{
    int32_t offset;
    if (__builtin_mul_overflow(value, factor, &offset))
        cursor_fail(&interpreter->program);
    return offset;
}

static ALWAYS_INLINE int32_t read_plain_offset(struct interpreter *interpreter)
{
    return checked_offset(interpreter, (int64_t)cursor_uleb128(&interpreter->program), 1);
}

static ALWAYS_INLINE int32_t read_factored_offset(struct interpreter *interpreter, bool is_signed)
{
    struct cursor *program = &interpreter->program;
    const int64_t value = is_signed ? cursor_sleb128(program) : (int64_t)cursor_uleb128(program);
    return checked_offset(interpreter, value, interpreter->entry->data_alignment);
}

static unsigned read_register(struct interpreter *interpreter)
{
    const uint64_t number = cursor_uleb128(&interpreter->program);
    return number < CFI_COLUMNS ? (unsigned)number : NO_REGISTER;
}

static struct location read_expression(struct interpreter *interpreter, enum location_kind kind)
{
    struct cursor *program = &interpreter->program;
    const int64_t position =
        program->bytes.data + program->position - interpreter->entry->section->bytes.data;
    cursor_skip(program, cursor_uleb128(program));
    return (struct location){.kind = (uint16_t)kind, .offset = checked_offset(interpreter, position, 1)};
}

static void set_column(struct interpreter *interpreter, unsigned column, struct location location)
{
    if (column < CFI_COLUMNS)
        interpreter->row->columns[column] = location;
}

static void restore_column(struct interpreter *interpreter, unsigned column)
{
    if (column < CFI_COLUMNS)
        interpreter->row->columns[column] = interpreter->initial.columns[column];
}

/* The instructions whose first operand is the register that they describe. */
static bool describe_register(struct interpreter *interpreter, uint8_t opcode)
{
    const unsigned column = read_register(interpreter);
    struct location location = {0};
    switch (opcode) {
    case DW_CFA_restore_extended:
        restore_column(interpreter, column);
        return true;
    case DW_CFA_same_value:
        break;
    case DW_CFA_undefined:
        location.kind = LOCATION_UNDEFINED;
        break;
    case DW_CFA_register:
        location = location_value(read_register(interpreter), 0);
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        location = location_memory(REGISTER_CFA,
                                   read_factored_offset(interpreter, opcode != DW_CFA_offset_extended));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        location = location_memory(REGISTER_CFA,
                                   checked_offset(interpreter, read_factored_offset(interpreter, false), -1));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        location =
            location_value(REGISTER_CFA, read_factored_offset(interpreter, opcode != DW_CFA_val_offset));
        break;
    case DW_CFA_expression:
        location = read_expression(interpreter, LOCATION_MEMORY_EXPRESSION);
        break;
    case DW_CFA_val_expression:
        location = read_expression(interpreter, LOCATION_VALUE_EXPRESSION);
        break;
    default:
        return false;
    }
    set_column(interpreter, column, location);
    return true;
}

static ALWAYS_INLINE void describe_cfa(struct interpreter *interpreter, uint8_t opcode)
{
    struct location cfa = interpreter->register_cfa; /* a copy: reading back a half-written one stalls */
    const bool names_register = opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf;
    if (names_register)
        cfa = location_value(read_register(interpreter), cfa.offset);
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa.offset = read_plain_offset(interpreter);
    else if (opcode != DW_CFA_def_cfa_register)
        cfa.offset = read_factored_offset(interpreter, true);
    interpreter->register_cfa = cfa;
    if (names_register || !location_is_expression(interpreter->row->cfa))
        interpreter->row->cfa = cfa;
}

static bool restore_row(struct interpreter *interpreter)
{
    if (!interpreter->remembered_count)
        return false;
    *interpreter->row = interpreter->remembered[--interpreter->remembered_count];
    if (!location_is_expression(interpreter->row->cfa))
        interpreter->register_cfa = interpreter->row->cfa;
    return true;
}

static bool execute_extended(struct interpreter *interpreter, uint8_t opcode)
{
    const struct cfi_entry *entry = interpreter->entry;
    struct cursor *program = &interpreter->program;
    switch (opcode) {
    case DW_CFA_nop:
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    case CFA_SET_RA_STATE:
        cursor_uleb128(program);
        cursor_sleb128(program);
        return true;
    case DW_CFA_GNU_args_size:
        cursor_uleb128(program);
        return true;
    case DW_CFA_set_loc:
        interpreter->address = cfi_read_address(entry->section, program, entry->address_encoding);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        interpreter->address +=
            cursor_unsigned(program, 1U << (opcode - DW_CFA_advance_loc1)) * entry->code_alignment;
        return true;
    case DW_CFA_remember_state:
        if (interpreter->remembered_count == MAX_REMEMBERED_ROWS)
            return false;
        interpreter->remembered[interpreter->remembered_count++] = *interpreter->row;
        return true;
    case DW_CFA_restore_state:
        return restore_row(interpreter);
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        describe_cfa(interpreter, opcode);
        return true;
    case DW_CFA_def_cfa_expression:
        interpreter->row->cfa = read_expression(interpreter, LOCATION_VALUE_EXPRESSION);
        return true;
    default:
        return describe_register(interpreter, opcode);
    }
}

static bool run(struct interpreter *interpreter, struct span program, uint64_t address)
{
    interpreter->program = cursor_little_endian(program);
    while (cursor_left(&interpreter->program) && interpreter->address <= address) {
        const uint8_t opcode = cursor_u8(&interpreter->program), operand = opcode & 0x3f;
        switch (opcode & 0xc0) {
        case DW_CFA_advance_loc:
            interpreter->address += operand * interpreter->entry->code_alignment;
            break;
        case DW_CFA_offset:
            set_column(interpreter, operand,
                       location_memory(REGISTER_CFA, read_factored_offset(interpreter, false)));
            break;
        case DW_CFA_restore:
            restore_column(interpreter, operand);
            break;
        default:
            if (opcode == DW_CFA_def_cfa_offset) /* half of all the others */
                describe_cfa(interpreter, DW_CFA_def_cfa_offset);
            else if (!execute_extended(interpreter, opcode))
                return false;
        }
    }
    return !interpreter->program.failed;
}

bool cfi_find_row(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row)
{
    *row = (struct cfi_row){.cfa.kind = LOCATION_UNDEFINED};
    struct interpreter interpreter; /* too large to zero for each rule */
    interpreter.entry = entry;
    interpreter.address = entry->start;
    interpreter.row = row;
    interpreter.register_cfa = row->cfa;
    interpreter.initial = *row;
    interpreter.remembered_count = 0;
    if (!run(&interpreter, entry->initial_program, address))
        return false;
    interpreter.initial = *row;
    return run(&interpreter, entry->program, address);
}

bool cfi_find_rule(const struct cfi_entry *entry, const struct architecture *architecture, uint64_t address,
                   struct rule *rule)
{
    struct cfi_row row;
    if (entry->return_column >= CFI_COLUMNS || !cfi_find_row(entry, address, &row))
        return false;
    rule_init(rule, architecture, entry->is_signal_frame ? SOURCE_SIGNAL : SOURCE_CFI);
    rule->cfa = row.cfa;
    rule->return_address = row.columns[entry->return_column];
    if (rule->return_address.kind == LOCATION_SAME)
        rule->return_address = location_value((unsigned)entry->return_column, 0);
    memcpy(rule->registers, row.columns, MIN(architecture->pc, GENERAL_REGISTERS) * sizeof *row.columns);
    rule->expressions = entry->section->bytes;
    rule_finish(rule, architecture);
    return rule->cfa.kind != LOCATION_UNDEFINED || rule_is_root(rule);
}
