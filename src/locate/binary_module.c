/* A binary as the unwinder sees it. */
#include "jit/jit.h"
#include "locate/jitted_file.h"
#include "locate/private.h"

static const struct elf_image *code(struct module *module)
{
    return binary_code(binary_of(module));
}

static const struct elf_image *debug_file(struct module *module)
{
    return binary_debug_file(binary_of(module));
}

static enum stack_end why_no_code(struct module *module)
{
    return binary_state(binary_of(module)) == BINARY_MISMATCH ? END_BUILD_ID_MISMATCH : END_BINARY_MISSING;
}

static bool find_generated(struct module *module, uint64_t offset, struct generated_function *function)
{
    if (!binary_of(module)->jit)
        return jitted_file_function(code(module), function) && offset - function->offset < function->size;
    struct jit_function found;
    if (!jit_find_function(binary_of(module)->jit, offset, &found))
        return false;
    *function = (struct generated_function){
        .name = found.name,
        .producer = found.producer,
        .offset = found.offset,
        .address = found.address,
        .size = found.size,
        .code = found.code,
        .eh_frame = found.eh_frame,
        .eh_frame_address = found.eh_frame_address,
    };
    return true;
}

void binary_init_module(struct binary *binary, uint32_t index)
{
    static const struct module_source source = {code, debug_file, why_no_code, find_generated};
    static const enum module_kind kinds[] = {
        [BINARY_FILE] = MODULE_FILE,           [BINARY_VDSO] = MODULE_VDSO,
        [BINARY_SIGPAGE] = MODULE_SIGNAL_PAGE, [BINARY_ANONYMOUS] = MODULE_GENERATED,
        [BINARY_KERNEL] = MODULE_OTHER,        [BINARY_MODULE] = MODULE_OTHER,
        [BINARY_KSYMBOL] = MODULE_OTHER,       [BINARY_SPECIAL] = MODULE_OTHER,
    };
    const enum module_kind kind =
        binary_is_jitted_file(&binary->recorded) ? MODULE_GENERATED : kinds[binary->recorded.kind];
    binary->module = (struct module){.source = &source, .kind = kind, .index = index};
    if (binary->recorded.kind == BINARY_SPECIAL && strcmp(binary->recorded.path, "[uprobes]") == 0)
        binary->module.kind = MODULE_UPROBES;
}
