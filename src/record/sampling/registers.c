#include "record/sampling/registers.h"

#include "base/buffer.h"
#include "perfdata/register_names.h"
#include "record/system/numbers.h"

#include <strings.h>

#define BIT(number) (UINT64_C(1) << (number))

static const struct {
    uint64_t for_snapshots, for_chains, for_looks, on_request;
} registers[] = {
    [ARCH_UNKNOWN] = {0},
    /* Snapshots have all but flags and segments. A 64-bit kernel refuses four of those. */
    [ARCH_X86_64] = {0xff01ff, 0, BIT(7) | BIT(8), 0xff0fff},
    /* The link register of a 32-bit task is number 14; only newer kernels repeat it as number 30. */
    [ARCH_ARM64] = {(BIT(33) - 1) | REGISTER_VECTOR_GRANULES, BIT(30) | BIT(14), BIT(31) | BIT(32),
                    BIT(33) - 1},
    [ARCH_ARM] = {BIT(16) - 1, BIT(14), BIT(13) | BIT(15), BIT(16) - 1},
    /* Its kernel puts the link register into every chain. */
    [ARCH_RISCV64] = {BIT(32) - 1, 0, REGISTER_RISCV_PC | BIT(2), BIT(32) - 1},
    [ARCH_I386] = {BIT(9) - 1, 0, BIT(7) | BIT(8), BIT(12) - 1},
};

uint64_t registers_for_snapshots(enum arch arch)
{
    return registers[arch].for_snapshots;
}

uint64_t registers_for_chains(enum arch arch)
{
    return registers[arch].for_chains;
}

uint64_t registers_for_looks(enum arch arch)
{
    return registers[arch].for_looks;
}

/* All of them for an empty name. */
static uint64_t find_registers(enum arch arch, struct span wanted)
{
    for (uint64_t left = wanted.size ? registers[arch].on_request : 0; left; left &= left - 1) {
        const char *name = register_name(arch, (unsigned)__builtin_ctzll(left));
        if (strlen(name) == wanted.size && strncasecmp(name, (const char *)wanted.data, wanted.size) == 0)
            return left & -left;
    }
    return wanted.size ? 0 : registers[arch].on_request;
}

static bool refuse(enum arch arch, struct span name, struct error *error)
{
    struct buffer names = {0};
    for (uint64_t left = registers[arch].on_request; left; left &= left - 1)
        buffer_printf(&names, " %s", register_name(arch, (unsigned)__builtin_ctzll(left)));
    fail(error, "--user-regs: '%.*s' is none of%s", SPAN_TEXT(name), buffer_string(&names));
    buffer_deinit(&names);
    return false;
}

bool registers_parse(enum arch arch, const char *list, uint64_t *mask, struct error *error)
{
    struct span rest = span_of_string(list);
    do {
        const struct span name = take_until(&rest, ",");
        const uint64_t found = find_registers(arch, name);
        if (!found)
            return refuse(arch, name, error);
        *mask |= found;
    } while (take_prefix(&rest, ",") && rest.size);
    return true;
}
