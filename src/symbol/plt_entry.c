#include "symbol/plt_entry.h"

#include "base/cursor.h"

/* Steps over `bytes` if they come next. */
static bool accept_bytes(struct cursor *code, const char *bytes)
{
    const struct span wanted = span_of_string(bytes);
    return span_starts_with(span_from(code->bytes, code->position), wanted) && cursor_skip(code, wanted.size);
}

/* Steps over the next word if it is `pattern` in the bits of `mask`. */
static bool accept_word(struct cursor *code, uint32_t mask, uint32_t pattern, uint32_t *word)
{
    struct cursor ahead = *code;
    *word = cursor_u32(&ahead);
    if (ahead.failed || (*word & mask) != pattern)
        return false;
    *code = ahead;
    return true;
}

static bool accept_exactly(struct cursor *code, uint32_t instruction)
{
    uint32_t word;
    return accept_word(code, UINT32_MAX, instruction, &word);
}

static bool decode_x86_64(struct cursor *code, uint64_t address, struct plt_entry *entry)
{
    const bool has_landing_pad = accept_bytes(code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    entry->size = 16;
    if (has_landing_pad && accept_bytes(code, "\x68")) { /* push $index */
        entry->jump_relocation = cursor_u32(code);
        return true;
    }
    if (accept_bytes(code, "\x41\xbb")) /* mold: mov $index, %r11d */
        cursor_skip(code, 4);
    accept_bytes(code, "\xf2");                                   /* bnd */
    const bool is_retpoline = accept_bytes(code, "\x4c\x8b\x1d"); /* mov slot(%rip), %r11 */
    if (!is_retpoline && !accept_bytes(code, "\xff\x25"))         /* jmp *slot(%rip) */
        return false;
    const int64_t displacement = cursor_signed(code, 4);
    entry->slot = address + code->position + (uint64_t)displacement;
    if (is_retpoline && accept_bytes(code, "\xe8")) /* a call, and then the lazy part */
        entry->size = 32;
    else if ((accept_bytes(code, "\x66\x90") || accept_bytes(code, "\x90")) && code->position == 8)
        entry->size = 8;
    return true;
}

static bool decode_arm64(struct cursor *code, uint64_t address, struct plt_entry *entry)
{
    static const uint32_t bti_c = 0xd503245f, autia1716 = 0xd503219f, br_x17 = 0xd61f0220, nop = 0xd503201f;
    accept_exactly(code, bti_c);
    const uint64_t page = (address + code->position) & ~UINT64_C(0xfff);
    uint32_t adrp, load, add;
    if (!accept_word(code, 0x9f00001f, 0x90000010, &adrp) || /* adrp x16, page */
        !accept_word(code, 0xffc003ff, 0xf9400211, &load))   /* ldr x17, [x16, #offset] */
        return false;
    accept_word(code, 0xffc003ff, 0x91000210, &add); /* add x16, x16, #offset */
    accept_exactly(code, autia1716);
    if (!accept_exactly(code, br_x17))
        return false;
    while (code->position < 24 && accept_exactly(code, nop))
        ;
    const int64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    entry->slot = page + ((uint64_t)pages << 12) + (load >> 10 & 0xfff) * UINT64_C(8);
    entry->size = code->position;
    return true;
}

static uint32_t arm_immediate(uint32_t instruction)
{
    const uint32_t value = instruction & 0xff, rotation = instruction >> 7 & 0x1e;
    return value >> rotation | value << (-rotation & 31);
}

/* These two give the slot's distance from where they start. */
static bool decode_arm_additions(struct cursor *code, uint32_t *distance)
{
    uint32_t word;
    if (!accept_word(code, 0xfffff000, 0xe28fc000, &word)) /* add ip, pc, #n */
        return false;
    *distance = 8 + arm_immediate(word);
    for (int i = 0; i < 2 && accept_word(code, 0xfffff000, 0xe28cc000, &word); i++) /* add ip, ip, #n */
        *distance += arm_immediate(word);
    if (!accept_word(code, 0xfffff000, 0xe5bcf000, &word)) /* ldr pc, [ip, #n]! */
        return false;
    *distance += word & 0xfff;
    accept_exactly(code, 0xd4d4d4d4); /* lld's padding */
    return true;
}

static bool decode_arm_literal(struct cursor *code, uint32_t *distance)
{
    /* ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip] */
    if (!accept_exactly(code, 0xe59fc004) || !accept_exactly(code, 0xe08cc00f) ||
        !accept_exactly(code, 0xe59cf000))
        return false;
    *distance = 12 + cursor_u32(code);
    return true;
}

static bool decode_arm(struct cursor *code, uint64_t address, struct plt_entry *entry)
{
    uint32_t thumb_stub, distance;
    accept_word(code, 0xffff, 0x4778, &thumb_stub); /* bx pc */
    const uint32_t start = (uint32_t)(address + code->position);
    if (!decode_arm_additions(code, &distance) && !decode_arm_literal(code, &distance))
        return false;
    entry->slot = start + distance;
    entry->size = code->position;
    return true;
}

static const struct {
    unsigned alignment;
    bool (*decode)(struct cursor *code, uint64_t address, struct plt_entry *entry);
} layouts[] = {
    [ARCH_UNKNOWN] = {MAX_PLT_ENTRY_SIZE, NULL},
    [ARCH_X86_64] = {8, decode_x86_64},
    [ARCH_ARM64] = {4, decode_arm64},
    [ARCH_ARM] = {4, decode_arm},
};

unsigned plt_entry_alignment(enum arch arch)
{
    return layouts[arch].alignment;
}

bool plt_entry_decode(enum arch arch, struct span code, uint64_t address, struct plt_entry *entry)
{
    struct cursor cursor = cursor_little_endian(code);
    *entry = (struct plt_entry){0};
    return layouts[arch].decode && layouts[arch].decode(&cursor, address, entry) && !cursor.failed;
}
