#include "profile/jit_runtimes.h"

#include "base/array.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static const struct jit_runtime runtimes[] = {
    {.word = "any-runtime",
     .code = "Generated code",
     .for_names = "Have the runtime write /tmp/perf-PID.map or a jitdump",
     .for_frames = "Have the runtime keep frame pointers"},
    {.word = "node",
     .code = "JavaScript code",
     .files = {"node", "nodejs"},
     .for_names = "Run node with --perf-basic-prof",
     .for_frames = "Run node with --perf-prof, and record with --call-graph dwarf"},
    {.word = "java",
     .code = "Java code",
     .files = {"java", "jvm"},
     .for_names =
         "Run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
     .for_frames = "Run java with -XX:+PreserveFramePointer"},
    {.word = "python",
     .code = "Python code",
     .files = {"python"},
     .for_names = "Run python 3.12 or later with -X perf",
     .for_frames = "Run python 3.13 or later with -X perf_jit, and record with --call-graph dwarf"},
    {.word = "luajit",
     .code = "Lua code",
     .files = {"luajit"},
     .for_names = "Build LuaJIT with XCFLAGS=-DLUAJIT_USE_PERFTOOLS, which makes it write a perf map",
     .for_frames = "Run luajit with -joff, or call jit.off(); the profile is then of its slower interpreter"},
    {.word = "dotnet",
     .code = ".NET code",
     .files = {"dotnet", "coreclr"},
     .for_names = "Run it with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2"},
    {.word = "mono",
     .code = "Mono's code",
     .files = {"mono", "monosgen"},
     .for_names = "Run mono with --jitmap"},
    {.word = "erlang", .code = "Erlang code", .files = {"beam"}, .for_names = "Run erl with +JPperf true"},
    {.word = "ruby",
     .code = "Ruby code",
     .files = {"ruby"},
     .for_names = "Run ruby 3.3 or later with --yjit-perf",
     .for_frames = "Run ruby 3.3 or later with --yjit-perf"},
    {.word = "php",
     .code = "PHP code",
     .files = {"php"},
     .for_names = "Run php with -d opcache.jit_debug=16"},
    {.word = "julia",
     .code = "Julia code",
     .files = {"julia"},
     .for_names = "Run julia with ENABLE_JITPROFILING=1"},
    {.word = "wasmtime",
     .code = "WebAssembly code",
     .files = {"wasmtime"},
     .for_names = "Run wasmtime with --profile=perfmap"},
    {.word = "qemu",
     .code = "Code that QEMU translated",
     .files = {"qemu"},
     .for_names = "Run QEMU 8.0 or later with -perfmap"},
};

static bool is_version_of(const char *name, const char *file)
{
    return file && strncmp(name, file, strlen(file)) == 0 && !isalpha((unsigned char)name[strlen(file)]);
}

uint8_t jit_runtime_named(const char *name)
{
    name += strncmp(name, "lib", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        for (size_t j = 0; j < COUNT_OF(runtimes[i].files); j++)
            if (is_version_of(name, runtimes[i].files[j]))
                return (uint8_t)i;
    return 0;
}

const struct jit_runtime *jit_runtime_at(uint8_t number)
{
    return &runtimes[number];
}
