#include "base/compiler.h"
#include "unwind/frame.h"
#include "unwind/runtime.h"

/* Each line stands for a file of that name, which defines NAME_runtime. */
#define RUNTIMES(LINE)     \
    LINE(libc_roots)       \
    LINE(retpolines)       \
    LINE(millicode)        \
    LINE(coroutines)       \
    LINE(other_stacks)     \
    LINE(go)               \
    LINE(cxx_exceptions)   \
    LINE(longjmp)          \
    LINE(realigned_frames) \
    LINE(v8)               \
    LINE(hotspot)          \
    LINE(dotnet)           \
    LINE(luajit)           \
    LINE(cpython)          \
    LINE(missing_vdso)     \
    LINE(blocked_threads)

#define DECLARE(name) extern const struct runtime name##_runtime;
#define ADDRESS(name) &name##_runtime,

RUNTIMES(DECLARE)

const struct runtime *const runtimes[] = {RUNTIMES(ADDRESS) NULL};

uint8_t runtime_via(const struct runtime *runtime)
{
    uint8_t index = 0;
    while (runtimes[index] != runtime)
        index++;
    return SOURCE_COUNT + index;
}

uint8_t via_count(void)
{
    return SOURCE_COUNT + COUNT_OF(runtimes) - 1;
}

const char *via_name(uint8_t via)
{
    static const char *const sources[SOURCE_COUNT] = {
        [SOURCE_SAMPLE] = "sample",     [SOURCE_KERNEL_CHAIN] = "chain",
        [SOURCE_LINK_REGISTER] = "lr",  [SOURCE_SIGNAL] = "signal",
        [SOURCE_CFI] = "cfi",           [SOURCE_SFRAME] = "sframe",
        [SOURCE_STUB] = "plt",          [SOURCE_EXIDX] = "exidx",
        [SOURCE_ANALYSIS] = "analysis", [SOURCE_FRAME_RECORD] = "fp",
        [SOURCE_STITCHED] = "stitch",   [SOURCE_LBR] = "lbr",
        [SOURCE_PCLNTAB] = "pclntab",
    };
    return via < SOURCE_COUNT ? sources[via] : runtimes[via - SOURCE_COUNT]->name;
}
