/* What the calls in calls.txt become in libunspool. Each notes what it acquires or releases, and lets no lack
 * of memory pass for a missing or damaged file. */
#include "ledger/ledger.h"

#include <dirent.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

__typeof__(calloc) held_calloc;
__typeof__(malloc) held_malloc;
__typeof__(realloc) held_realloc;
__typeof__(free) held_free;
__typeof__(realpath) held_realpath;
__typeof__(open) held_open;
__typeof__(mkostemp) held_mkostemp;
__typeof__(fcntl) held_fcntl;
__typeof__(close) held_close;
__typeof__(mmap) held_mmap;
__typeof__(munmap) held_munmap;
__typeof__(opendir) held_opendir;
__typeof__(closedir) held_closedir;
__typeof__(nftw) held_nftw;
__typeof__(ZSTD_createDStream) held_zstd_create;
__typeof__(ZSTD_freeDStream) held_zstd_free;
__typeof__(elf_memory) held_elf_memory;
__typeof__(elf_end) held_elf_end;
__typeof__(dwarf_begin_elf) held_dwarf_begin_elf;
__typeof__(dwarf_end) held_dwarf_end;
__typeof__(dwarf_get_units) held_dwarf_get_units;
__typeof__(dwarf_offdie) held_dwarf_offdie;
__typeof__(dwarf_getaranges) held_dwarf_getaranges;
__typeof__(dwarf_formref_die) held_dwarf_formref_die;

/* For a function that may fail without setting errno, clear that first. */
static void check_cause(bool has_failed)
{
    if (has_failed && errno == ENOMEM && ledger_current())
        ledger_abandon();
}

static void *hold(enum holding kind, void *item)
{
    if (item)
        ledger_add(kind, (uintptr_t)item, 1);
    return item;
}

static void *hold_or_check(enum holding kind, void *item)
{
    check_cause(!item);
    return hold(kind, item);
}

static void *let_go(enum holding kind, void *item)
{
    ledger_remove(kind, (uintptr_t)item);
    return item;
}

static int hold_descriptor(int descriptor)
{
    check_cause(descriptor < 0);
    if (descriptor >= 0)
        ledger_add(HELD_DESCRIPTOR, (uintptr_t)descriptor, 1);
    return descriptor;
}

void *held_calloc(size_t count, size_t size)
{
    return hold(HELD_MEMORY, calloc(count, size));
}

void *held_malloc(size_t size)
{
    return hold(HELD_MEMORY, malloc(size));
}

void *held_realloc(void *block, size_t size)
{
    const volatile uintptr_t before = (uintptr_t)block; /* or gcc sees a use after free */
    void *moved = realloc(block, size);
    if (moved)
        ledger_remove(HELD_MEMORY, before);
    return hold(HELD_MEMORY, moved);
}

void held_free(void *block)
{
    if (block)
        free(let_go(HELD_MEMORY, block));
}

char *held_realpath(const char *path, char *resolved)
{
    return resolved ? realpath(path, resolved) : hold_or_check(HELD_MEMORY, realpath(path, NULL));
}

int held_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return hold_descriptor(open(path, flags, mode));
}

int held_mkostemp(char *path, int flags)
{
    return hold_descriptor(mkostemp(path, flags));
}

int held_fcntl(int descriptor, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *); /* whatever it is, as the C library does */
    va_end(arguments);
    const int result = fcntl(descriptor, command, argument);
    return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? hold_descriptor(result) : result;
}

int held_close(int descriptor)
{
    ledger_remove(HELD_DESCRIPTOR, (uintptr_t)descriptor);
    return close(descriptor);
}

/* A fixed mapping lies inside one that is held, and each is unmapped whole. */
void *held_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    void *mapping = mmap(address, size, protection, flags, descriptor, offset);
    check_cause(mapping == MAP_FAILED);
    if (mapping != MAP_FAILED && !(flags & MAP_FIXED))
        ledger_add(HELD_MAPPING, (uintptr_t)mapping, size);
    return mapping;
}

int held_munmap(void *mapping, size_t size)
{
    return munmap(let_go(HELD_MAPPING, mapping), size);
}

DIR *held_opendir(const char *path)
{
    return hold_or_check(HELD_LISTING, opendir(path));
}

int held_closedir(DIR *listing)
{
    return closedir(let_go(HELD_LISTING, listing));
}

int held_nftw(const char *path, int (*visit)(const char *, const struct stat *, int, struct FTW *),
              int descriptors, int flags)
{
    const int result = nftw(path, visit, descriptors, flags);
    check_cause(result < 0);
    return result;
}

ZSTD_DStream *held_zstd_create(void)
{
    return hold(HELD_ZSTD_STREAM, ZSTD_createDStream());
}

size_t held_zstd_free(ZSTD_DStream *stream)
{
    return ZSTD_freeDStream(let_go(HELD_ZSTD_STREAM, stream));
}

Elf *held_elf_memory(char *bytes, size_t size)
{
    errno = 0;
    return hold_or_check(HELD_ELF, elf_memory(bytes, size));
}

int held_elf_end(Elf *elf)
{
    return elf_end(let_go(HELD_ELF, elf));
}

/* libdw's own handler prints and exits. */
__attribute__((noreturn)) static void abandon_in_libdw(void)
{
    ledger_abandon();
}

Dwarf *held_dwarf_begin_elf(Elf *elf, Dwarf_Cmd command, Elf_Scn *group)
{
    errno = 0;
    Dwarf *dwarf = hold_or_check(HELD_DWARF, dwarf_begin_elf(elf, command, group));
    if (dwarf)
        dwarf_new_oom_handler(dwarf, abandon_in_libdw);
    return dwarf;
}

int held_dwarf_end(Dwarf *dwarf)
{
    return dwarf_end(let_go(HELD_DWARF, dwarf));
}

/* These four may meet a unit for the first time, and then allocate without libdw's handler. */

int held_dwarf_get_units(Dwarf *dwarf, Dwarf_CU *unit, Dwarf_CU **next, Dwarf_Half *version, uint8_t *type,
                         Dwarf_Die *root, Dwarf_Die *split_root)
{
    errno = 0;
    const int result = dwarf_get_units(dwarf, unit, next, version, type, root, split_root);
    check_cause(result != 0);
    return result;
}

Dwarf_Die *held_dwarf_offdie(Dwarf *dwarf, Dwarf_Off offset, Dwarf_Die *die)
{
    errno = 0;
    Dwarf_Die *result = dwarf_offdie(dwarf, offset, die);
    check_cause(!result);
    return result;
}

int held_dwarf_getaranges(Dwarf *dwarf, Dwarf_Aranges **ranges, size_t *count)
{
    errno = 0;
    const int result = dwarf_getaranges(dwarf, ranges, count);
    check_cause(result != 0);
    return result;
}

Dwarf_Die *held_dwarf_formref_die(Dwarf_Attribute *attribute, Dwarf_Die *die)
{
    errno = 0;
    Dwarf_Die *result = dwarf_formref_die(attribute, die);
    check_cause(!result);
    return result;
}
