#include "isa/x86_encoding.h"

#include "isa/decoder.h"

enum {
    MAX_INSTRUCTION_SIZE = 15,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* What follows each opcode, sixteen to a row:
 *   .  nothing         m  ModRM                 x  invalid      p  a prefix
 *   b  one byte        B  ModRM and one byte    w  two bytes    e  three bytes     d  four bytes
 *   z  two or four     Z  ModRM and two or four                 v  two, four or eight
 *   o  an address      t  ModRM and, for test alone, an immediate                  f  a segment and an
 * address */
static const char primary_layouts[16][17] = {
    "mmmmbzxxmmmmbzxx", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
    "pppppppppppppppp", "................", "xxxmppppzZbB....", "bbbbbbbbbbbbbbbb",
    "BZxBmmmmmmmmmmmm", "..........x.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
    "BBw.xxBZe.w..bx.", "mmmmxxx.mmmmmmmm", "bbbbbbbbddxb....", "p.pp..tt......mm",
};

static const char i386_layouts[16][17] = {
    "mmmmbz..mmmmbz.x", "mmmmbz..mmmmbz..", "mmmmbzp.mmmmbzp.", "mmmmbzp.mmmmbzp.",
    "................", "................", "..mmppppzZbB....", "bbbbbbbbbbbbbbbb",
    "BZBBmmmmmmmmmmmm", "..........f.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
    "BBw.mmBZe.w..b..", "mmmmbbx.mmmmmmmm", "bbbbbbbbddfb....", "p.pp..tt......mm",
};
static const char escaped_layouts[16][17] = {
    "mmmmx.....x.xm.B", "mmmmmmmmmmmmmmmm", "mmmmxxxxmmmmmmmm", "......x.xxxxxxxx",
    "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmxxmmmm",
    "dddddddddddddddd", "mmmmmmmmmmmmmmmm", "...mBmxx...mBmmm", "mmmmmmmmmmBmmmmm",
    "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

struct byte_reader {
    struct cursor cursor;
    const char (*layouts)[17]; /* of the primary map */
    unsigned rex;
    bool has_segment, has_short_address, is_rip_relative;
};

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct byte_reader *reader, struct x86_encoding *encoding)
{
    for (;;) {
        const uint8_t byte = cursor_u8(&reader->cursor);
        if (reader->layouts[byte >> 4][byte & 15] != 'p')
            return byte;
        reader->rex = byte >> 4 == 4 ? byte : 0; /* REX counts only as the last prefix */
        if (byte == 0xf2 || byte == 0xf3)
            encoding->repeat = byte;
        encoding->is_halved |= byte == 0x66;
        encoding->is_untracked |= byte == 0x3e;
        reader->has_short_address |= byte == 0x67;
        reader->has_segment |= byte == 0x64 || byte == 0x65;
    }
}

static char read_vex(struct byte_reader *reader, uint8_t escape, struct x86_encoding *encoding)
{
    static const uint8_t repeats[] = {0, 0, 0xf3, 0xf2};
    const bool is_short = escape == 0xc5;
    const uint32_t first = cursor_u8(&reader->cursor), last = is_short ? first : cursor_u8(&reader->cursor);
    encoding->is_vex = true;
    encoding->is_evex = escape == 0x62;
    cursor_skip(&reader->cursor, encoding->is_evex);
    reader->rex = is_short ? bits(~first, 7, 5) & REX_R : bits(~first, 7, 5) | (bit(last, 7) ? REX_W : 0);
    encoding->map = (uint8_t)(is_short ? MAP_0F : bits(first, encoding->is_evex ? 2 : 4, 0));
    encoding->vvvv = (uint8_t)bits(~last, 6, 3);
    if (encoding->word_size == 4) {
        reader->rex = 0;
        encoding->vvvv &= 7;
    }
    encoding->repeat = repeats[last & 3];
    encoding->opcode = cursor_u8(&reader->cursor);

    if (encoding->map == MAP_0F) {
        const char layout = escaped_layouts[encoding->opcode >> 4][encoding->opcode & 15];
        return (char)(layout == 'B' ? 'B' : encoding->opcode == 0x77 ? '.' : 'm');
    }
    const bool is_half_precision = encoding->is_evex && (encoding->map == 5 || encoding->map == 6);
    return (char)(encoding->map == MAP_0F3A                        ? 'B'
                  : encoding->map == MAP_0F38 || is_half_precision ? 'm'
                                                                   : 'x');
}

/* Returns the layout of the rest. */
static char read_opcode(struct byte_reader *reader, struct x86_encoding *encoding)
{
    uint8_t byte = read_prefixes(reader, encoding);
    encoding->has_rex = reader->rex != 0;
    /* On i386 these are les, lds and bound, unless what follows could not be their memory operand. */
    struct cursor ahead = reader->cursor;
    if ((byte == 0xc4 || byte == 0xc5 || byte == 0x62) &&
        (encoding->word_size == 8 || cursor_u8(&ahead) >= 0xc0))
        return read_vex(reader, byte, encoding);
    encoding->opcode = byte;
    if (byte != 0x0f)
        return reader->layouts[byte >> 4][byte & 15];

    byte = cursor_u8(&reader->cursor);
    if (byte == 0x38 || byte == 0x3a) {
        encoding->map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
        encoding->opcode = cursor_u8(&reader->cursor);
        return byte == 0x38 ? 'm' : 'B';
    }
    encoding->map = MAP_0F;
    encoding->opcode = byte;
    return escaped_layouts[byte >> 4][byte & 15];
}

static uint8_t extended(const struct byte_reader *reader, uint32_t number, unsigned rex_bit)
{
    return (uint8_t)((number & 7) | (reader->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct byte_reader *reader, struct x86_encoding *encoding)
{
    const uint32_t modrm = cursor_u8(&reader->cursor), mode = modrm >> 6;
    encoding->reg = extended(reader, modrm >> 3, REX_R);
    encoding->rm = extended(reader, modrm, REX_B);
    encoding->is_memory = mode != 3;
    if (!encoding->is_memory)
        return;

    if (reader->has_short_address && encoding->word_size == 4) { /* the addressing of the 8086 */
        cursor_skip(&reader->cursor, mode ? mode : (modrm & 7) == 6 ? 2 : 0);
        encoding->base = REGISTER_UNKNOWN;
        return;
    }
    const bool has_sib = (modrm & 7) == 4;
    const uint32_t sib = has_sib ? cursor_u8(&reader->cursor) : 4 << 3 | (modrm & 7);
    const uint8_t index = has_sib ? x86_dwarf_register(extended(reader, sib >> 3, REX_X)) : RSP;
    const bool lacks_base = mode == 0 && (sib & 7) == 5;
    encoding->index = index == RSP ? REGISTER_ZERO : index;
    encoding->scale = (uint8_t)(sib >> 6);
    encoding->base = lacks_base ? REGISTER_ZERO : x86_dwarf_register(extended(reader, sib, REX_B));
    reader->is_rip_relative = lacks_base && !has_sib && encoding->word_size == 8;
    if (mode || lacks_base)
        encoding->displacement = cursor_signed(&reader->cursor, mode == 1 ? 1 : 4);
    /* EVEX scales a short displacement by a size that depends on the instruction. */
    if (reader->has_segment || reader->has_short_address || (encoding->is_evex && mode == 1))
        encoding->base = REGISTER_UNKNOWN;
}

static size_t immediate_size(const struct byte_reader *reader, const struct x86_encoding *encoding,
                             char layout)
{
    const size_t usual = encoding->is_halved && !encoding->is_wide ? 2 : 4;
    switch (layout) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
    case 'e':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return encoding->is_wide ? encoding->word_size : usual;
    case 'f':
        return usual;
    case 'o':
        return reader->has_short_address ? encoding->word_size / 2U : encoding->word_size;
    case 't':
        return (encoding->reg & 7) > 1 ? 0 : encoding->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

bool x86_encoding_read(struct span code, uint64_t address, uint8_t word_size, struct x86_encoding *encoding)
{
    code.size = MIN(code.size, MAX_INSTRUCTION_SIZE);
    struct byte_reader reader = {cursor_little_endian(code),
                                 .layouts = word_size == 8 ? primary_layouts : i386_layouts};
    *encoding = (struct x86_encoding){.word_size = word_size};

    const char layout = read_opcode(&reader, encoding);
    encoding->is_wide = word_size == 8 ? reader.rex & REX_W : !encoding->is_halved;
    if (layout == 'm' || layout == 'B' || layout == 'Z' || layout == 't')
        read_modrm(&reader, encoding);
    else
        encoding->rm = extended(&reader, encoding->opcode, REX_B);
    const size_t size = immediate_size(&reader, encoding, layout);
    if (size)
        encoding->immediate = cursor_signed(&reader.cursor, size);
    cursor_skip(&reader.cursor, layout == 'f' ? 2 : layout == 'e');

    encoding->size = (uint8_t)reader.cursor.position;
    if (reader.is_rip_relative)
        encoding->displacement = (int64_t)(address + encoding->size + (uint64_t)encoding->displacement);
    return layout != 'x' && !reader.cursor.failed;
}
