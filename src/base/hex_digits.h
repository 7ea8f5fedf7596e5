/* For the addresses in kallsyms, which has a hundred thousand lines and writes each with all its digits. */
#pragma once

#include "base/cursor.h"

/* Shifts eight digits into `value` at once. False unless all are lower-case hexadecimal. It is inlined, so
 * that a caller who ignores the result does not pay for the check. */
static ALWAYS_INLINE bool take_8_hex_digits(struct cursor *little_endian, uint64_t *value)
{
    const uint64_t ones = UINT64_MAX / 0xff, text = __builtin_bswap64(cursor_u64(little_endian));
    const uint64_t is_letter = text >> 6 & ones, digits = (text & ones * 15) + is_letter * 9;
    const uint64_t is_above_nine = (digits + ones * 6) >> 4 & ones;
    uint64_t packed = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    packed = (packed | packed >> 8) & UINT64_C(0x0000ffff0000ffff);
    *value = *value << 32 | (uint32_t)(packed | packed >> 16);
    return !(digits & ones * 16) && text == digits + ones * '0' + is_above_nine * ('a' - '0' - 10);
}
