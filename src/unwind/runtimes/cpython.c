/* CPython's -X perf gives each function a copy of one trampoline, which builds no frame record. A perf map
 * lacks its code. */
#include "unwind/runtime.h"
#include "unwind/sites/generated_code.h"

enum {
    ENDBR_SIZE = 4,
};

static void describe_generated(struct generated_site *generated)
{
    /* endbr64; sub $8, %rsp; call *%rcx; add $8, %rsp; ret. Only some builds have the first. */
    static const uint8_t trampoline[] = {0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x83, 0xec, 0x08,
                                         0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3};
    struct generated_function *function = &generated->function;
    const uint64_t left_out = sizeof trampoline - function->size;
    if (generated->site->architecture->id == ARCH_X86_64 && (left_out == 0 || left_out == ENDBR_SIZE))
        function->code = span_from((struct span){trampoline, sizeof trampoline}, left_out);
}

const struct runtime cpython_runtime = {.name = "cpython", .describe_generated = describe_generated};
