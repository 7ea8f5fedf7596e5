/* As its manual advises for another process: one address space with accessors, and caching turned on. The
 * cache is made large enough for every address. */
#include "contender.h"

#include "base/cursor.h"

#include <elf.h>
#include <libunwind.h>

enum {
    CACHE_SIZE = 8192,
    INDEX_HEADER_SIZE = 12, /* of .eh_frame_hdr, as linkers write it */
    INDEX_ENTRY_SIZE = 8,
};

/* Exported for the accessors of other processes, but in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                                       void *);

static const struct process *target;
static unw_addr_space_t space;

static int find_procedure(unw_addr_space_t unused, unw_word_t ip, unw_proc_info_t *procedure, int needs_rules,
                          void *snapshot)
{
    (void)unused;
    array_for_each (code, &target->code) {
        const struct elf_segment *index =
            ip >= code->start && ip < code->end ? elf_find_segment(code->image, PT_GNU_EH_FRAME) : NULL;
        if (!index)
            continue;
        struct cursor count =
            cursor_little_endian(elf_bytes_at(code->image, index->address + INDEX_HEADER_SIZE - 4));
        unw_dyn_info_t table = {
            .start_ip = code->start,
            .end_ip = code->end,
            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
            .u.rti = {.segbase = code->bias + index->address,
                      .table_data = code->bias + index->address + INDEX_HEADER_SIZE,
                      .table_len = cursor_u32(&count) * INDEX_ENTRY_SIZE / sizeof(unw_word_t)}};
        return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, procedure, needs_rules, snapshot);
    }
    return -UNW_ENOINFO;
}

static void put_procedure(unw_addr_space_t unused, unw_proc_info_t *procedure, void *snapshot)
{
    (void)unused, (void)procedure, (void)snapshot;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's.
static int find_dynamic_list(unw_addr_space_t unused, unw_word_t *list, void *snapshot)
{
    (void)unused, (void)list, (void)snapshot;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *word, int writes,
                       void *argument)
{
    (void)unused, (void)writes;
    const struct snapshot *snapshot = argument;
    if (read_word(snapshot->stack, address - snapshot->registers[SP_SLOT], word))
        return 0;
    array_for_each (code, &target->code)
        if (address - code->bias < 2 * code->image->file.size &&
            read_word(elf_bytes_at(code->image, address - code->bias), 0, word))
            return 0;
    return -UNW_EINVAL;
}

static int read_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int writes,
                         void *snapshot)
{
    (void)unused, (void)writes;
    if ((size_t)number >= DWARF_REGISTER_COUNT)
        return -UNW_EBADREG;
    *value = dwarf_register(snapshot, (size_t)number);
    return 0;
}

static void set_up(const struct process *process)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = put_procedure,
                                        .get_dyn_info_list_addr = find_dynamic_list,
                                        .access_mem = read_memory,
                                        .access_reg = read_register};
    target = process;
    space = unw_create_addr_space(&accessors, 0);
    if (!space || unw_set_caching_policy(space, UNW_CACHE_GLOBAL) != 0)
        abort();
    for (int call = 0; call < 2; call++) /* libunwind 1.6 takes no size before it has a cache */
        if (unw_set_cache_size(space, CACHE_SIZE, 0) != 0)
            abort();
}

static void unwind(const struct snapshot *snapshot, struct trace *trace)
{
    unw_cursor_t cursor;
    unw_word_t ip;
    if (unw_init_remote(&cursor, space, (void *)snapshot) != 0)
        return;
    while (unw_get_reg(&cursor, UNW_REG_IP, &ip) == 0 &&
           trace_add(trace, ip, trace->count && unw_is_signal_frame(&cursor) <= 0) && unw_step(&cursor) > 0)
        ;
}

const struct contender with_libunwind = {"libunwind", set_up, unwind};
