#include "kernel/layout.h"

#include "base/compiler.h"
#include "elf/symbols.h"
#include "kernel/kallsyms.h"

enum {
    MAX_KERNEL_SIZE = 256 << 20, /* old perf stretches the kernel's mapping far beyond */
    SLIDE_ALIGNMENT = 4096,
};

/* The address of one of the kernel's own symbols. */
typedef bool symbol_finder(const void *symbols, const char *name, uint64_t *address);

/* Which of them ends the recorded mapping depends on the recorder and its version. */
static const char *const end_marks[] = {"_etext", "_edata", "_einittext", "_end"};

bool is_kernel_end_mark(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(end_marks); i++)
        if (span_equals(name, span_of_string(end_marks[i])))
            return true;
    return false;
}

static bool may_end_at(uint64_t end, symbol_finder *find, const void *symbols)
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

static struct kernel_layout layout_of(struct kernel_mapping kernel, symbol_finder *find, const void *symbols)
{
    const char *name = kernel.reference_symbol;
    uint64_t start;
    if (!kernel.load_address || !name || !*name || !find(symbols, name, &start))
        return (struct kernel_layout){0};
    const uint64_t slide = kernel.load_address - start, size = kernel.size;
    const bool has_size = size && size < MAX_KERNEL_SIZE;
    return (struct kernel_layout){
        .is_placed = true,
        .is_other_build = slide % SLIDE_ALIGNMENT || (has_size && !may_end_at(start + size, find, symbols)),
        .slide = slide,
    };
}

static bool find_in_kallsyms(const void *text, const char *name, uint64_t *address)
{
    return kallsyms_find(*(const struct span *)text, name, address);
}

struct kernel_layout kernel_layout_of_kallsyms(struct kernel_mapping kernel, struct span text)
{
    return layout_of(kernel, find_in_kallsyms, &text);
}

static bool find_in_vmlinux(const void *image, const char *name, uint64_t *value)
{
    const struct elf_symbols symbols = elf_symbols_of(image, SHT_SYMTAB);
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (symbol.section != SHN_UNDEF && strcmp(elf_symbol_name(&symbols, symbol.name), name) == 0) {
            *value = symbol.value;
            return true;
        }
    }
    return false;
}

struct kernel_layout kernel_layout_of_vmlinux(struct kernel_mapping kernel, const struct elf_image *image)
{
    return layout_of(kernel, find_in_vmlinux, image);
}
