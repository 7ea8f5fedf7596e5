#include "binary/kernel_layout.h"

#include "base/compiler.h"

enum {
    MAX_KERNEL_SIZE = 256 << 20, /* old perf stretches the kernel's mapping far beyond */
    SLIDE_ALIGNMENT = 4096,
};

/* Which of them ends the recorded mapping depends on the recorder and its version. */
static const char *const end_marks[] = {"_etext", "_edata", "_einittext", "_end"};

bool is_kernel_end_mark(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(end_marks); i++)
        if (span_equals(name, span_of_string(end_marks[i])))
            return true;
    return false;
}

static bool may_end_at(uint64_t end, kernel_symbol_finder *find, const void *symbols)
{
    bool has_marks = false;
    for (size_t i = 0; i < COUNT_OF(end_marks); i++) {
        uint64_t mark;
        if (!find(symbols, end_marks[i], &mark))
            continue;
        if (mark == end)
            return true;
        has_marks = true;
    }
    return !has_marks;
}

struct kernel_layout kernel_layout_of(const struct binary_identity *kernel, kernel_symbol_finder *find,
                                      const void *symbols)
{
    const char *name = kernel->reference_symbol;
    uint64_t start;
    if (!kernel->load_address || !name || !*name || !find(symbols, name, &start))
        return (struct kernel_layout){0};
    const uint64_t slide = kernel->load_address - start, size = kernel->mapped_size;
    const bool has_size = size && size < MAX_KERNEL_SIZE;
    return (struct kernel_layout){
        .is_placed = true,
        .is_other_build = slide % SLIDE_ALIGNMENT || (has_size && !may_end_at(start + size, find, symbols)),
        .slide = slide,
    };
}
