/* The words of data that lie among ARM and Thumb instructions. A stripped file does not mark them. */
#include "base/cursor.h"
#include "unwind/arch/arm/arm.h"

enum {
    FIRST_WIDE_THUMB_PREFIX = 0xe800,
    MAX_PREFIX_RUN = 256,
    LOAD_REACH = 4096 + 8,
    SHORT_LOAD_REACH = 1024 + 16,
};

/* A halfword that cannot begin a 32-bit instruction ends an instruction. Those after it pair up. */
static uint64_t count_prefixes_before(const struct code *code, uint64_t address)
{
    uint64_t run = 0, halfword;
    while (run < MAX_PREFIX_RUN && code_read(code, address - 2 * (run + 1), 2, &halfword) &&
           halfword >= FIRST_WIDE_THUMB_PREFIX)
        run++;
    return run;
}

bool is_thumb_boundary(const struct code *code, uint64_t address)
{
    return count_prefixes_before(code, address) % 2 == 0;
}

/* Whether ldr, ldrd or vldr, with `first` and `second` for its halfwords and pc for its base, reads the word
 * that lies `distance` after that base. */
static bool thumb_loads(uint32_t first, uint32_t second, uint64_t distance)
{
    if (first >> 11 == 0x4800 >> 11)
        return distance == (first & 0xff) * 4;
    if (first == 0xf8df)
        return distance == (second & 0xfff);
    const bool is_vldr = (first & 0xffbf) == 0xed9f && (second & 0xe00) == 0xa00;
    if (!is_vldr && first != 0xe9df)
        return false;
    return distance - (second & 0xff) * 4 < (is_vldr && !(second & 0x100) ? 4U : 8U);
}

/* Nearly all halfwords fail this, and the search is long. From afar, only ldr.w reaches. */
static size_t find_likely_load(struct span bytes, size_t end, size_t near)
{
    for (; end > near; end -= 2) {
        const unsigned first = bytes.data[end - 2] | (unsigned)bytes.data[end - 1] << 8;
        if (first >> 11 == 0x4800 >> 11 || (first & 0xe88f) == 0xe88f)
            return end;
    }
    while (end && bytes.data[end - 2] != 0xdf)
        end -= 2;
    return end;
}

static uint64_t find_load(const struct code *code, uint64_t word, uint64_t below)
{
    const uint64_t lowest = word - (MIN(word - code->address, LOAD_REACH) & ~UINT64_C(1));
    const struct span bytes = span_slice(code_from(code, lowest), 0, below - lowest);
    const size_t near = (size_t)(word - lowest - MIN(word - lowest, SHORT_LOAD_REACH));
    for (size_t end = bytes.size; (end = find_likely_load(bytes, end, near)); end -= 2) {
        const uint64_t at = lowest + end - 2;
        struct cursor cursor = cursor_little_endian(code_from(code, at));
        const uint32_t first = cursor_u16(&cursor);
        if (thumb_loads(first, cursor_u16(&cursor), word - ((at + 4) & ~UINT64_C(3))) &&
            is_thumb_boundary(code, at))
            return at;
    }
    return 0;
}

bool is_loaded_by_thumb(const struct code *code, uint64_t address)
{
    const uint64_t word = address & ~UINT64_C(3);
    /* Another literal can look like such a load. */
    for (uint64_t load = word; (load = find_load(code, word, load));)
        if (!find_load(code, load & ~UINT64_C(3), load))
            return true;
    return false;
}

/* Many wide Thumb instructions that write r0 look like a literal too. */
bool arm_is_literal(const struct code *code, struct position at)
{
    uint64_t word;
    return at.address % 4 == 0 && code_read(code, at.address, 4, &word) &&
           looks_like_literal((uint32_t)word) &&
           (at.isa == ISA_ARM || (uint16_t)word < FIRST_WIDE_THUMB_PREFIX || word >> 31);
}

bool arm_is_pool(const struct code *code, struct position at)
{
    uint64_t word;
    if (at.isa == ISA_ARM)
        return arm_is_literal(code, at);
    /* Thumb code can look like one literal, but hardly like two. The search for a load takes long, so it is
     * kept for what could be a distance within the file. */
    return (arm_is_literal(code, at) && arm_is_literal(code, (struct position){at.address + 4, at.isa})) ||
           (at.address % 4 == 0 && code_read(code, at.address, 4, &word) &&
            (arm_is_literal(code, at) || (uint32_t)(word + code->bytes.size) < 3 * code->bytes.size) &&
            is_loaded_by_thumb(code, at.address));
}

bool arm_is_instruction(const struct code *code, struct position at)
{
    if (at.isa == ISA_ARM)
        return true;
    if (is_loaded_by_thumb(code, at.address))
        return false;
    /* The upper half of a negative literal looks like the first of a 32-bit instruction. */
    const uint64_t run = count_prefixes_before(code, at.address);
    for (uint64_t passed = 0; passed < run; passed++) {
        const uint64_t end = at.address - 2 * passed;
        uint64_t word;
        if (end % 4 == 0 && code_read(code, end - 4, 4, &word) &&
            (looks_like_literal((uint32_t)word) || is_loaded_by_thumb(code, end - 4)))
            return passed % 2 == 0;
    }
    /* So does that of ARM code's last jump or return, but it makes no valid instruction with a push. */
    struct instruction whole;
    return run % 2 == 0 || !code_decode(code, (struct position){at.address - 2, at.isa}, &whole);
}
