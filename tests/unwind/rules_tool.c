/* Prints what the unwinder knows about the addresses on standard input, one line each.
 *
 *     rules_tool cfi|exidx|tables|interrupted|calling FILE
 *
 * "cfi" prints every column of the row; "exidx" the entry's start and opcodes; the others print rules. */
#include "locate/elf_file.h"
#include "support/bare_module.h"
#include "unwind/sites/site_cache.h"
#include "unwind/tables/cfi_program.h"
#include "unwind/tables/exidx.h"
#include "unwind/tables/tables.h"

#include <inttypes.h>
#include <stdio.h>

static void print_location(const char *name, struct location location)
{
    static const char *const kinds[] = {"same",    "undefined",        "value",
                                        "memory",  "value-expression", "memory-expression",
                                        "sp-plus", "saved-sp"};
    if (location.kind == LOCATION_SAME)
        return;
    printf(" %s=%s", name, kinds[location.kind]);
    if (location.kind == LOCATION_UNDEFINED || location_is_expression(location))
        return;
    if (location.base == REGISTER_CFA)
        printf(":cfa:%" PRId32, location.offset);
    else
        printf(":%d:%" PRId32, location.base, location.offset);
}

static void print_columns(const struct location *columns, unsigned count)
{
    for (unsigned number = 0; number < count; number++) {
        char name[16];
        snprintf(name, sizeof name, "%u", number);
        print_location(name, columns[number]);
    }
}

static void print_rule(const struct rule *rule)
{
    printf(" source=%d", rule->source);
    print_location("cfa", rule->cfa);
    print_location("ra", rule->return_address);
    print_columns(rule->registers, GENERAL_REGISTERS);
}

static struct cfi_section cfi_section_named(const struct elf_image *image, const char *name)
{
    const struct elf_section *section = elf_find_section(image, name);
    return (struct cfi_section){elf_section_bytes(image, section), section ? section->address : 0,
                                image->is_64_bit ? 8 : 4, strcmp(name, ".debug_frame") == 0};
}

static void print_cfi(const struct cfi_index *index, uint64_t address)
{
    struct cfi_entry entry;
    struct cfi_row row;
    if (!cfi_index_find(index, address, &entry) || !cfi_find_row(&entry, address, &row))
        return;
    print_location("cfa", row.cfa);
    print_columns(row.columns, CFI_COLUMNS);
}

static struct span loaded_bytes(const void *image, uint64_t address)
{
    return elf_bytes_at(image, address);
}

static void print_exidx(const struct elf_image *image, uint64_t address)
{
    const struct cfi_section index = cfi_section_named(image, ".ARM.exidx");
    const struct exidx_table table = {index.bytes, index.address, loaded_bytes, image};
    struct exidx_entry entry;
    struct rule rule;
    if (!exidx_find(&table, address, &entry))
        return;
    printf(" start=%" PRIx64 " opcodes=", entry.start);
    for (size_t i = 0; i < entry.opcode_count; i++)
        printf("%02x", entry.opcodes[i]);
    if (exidx_find_rule(&entry, architecture_of(ARCH_ARM), &rule))
        print_rule(&rule);
}

static void print_site(struct site_cache *cache, struct bare_module *bare, uint64_t address, bool is_calling)
{
    const struct task task = bare_module_task(bare);
    struct site_scope scope;
    site_scope_init(&scope, cache, &task);
    uint64_t offset;
    struct site *site =
        elf_address_to_offset(bare->image, address, &offset) ? site_at(&scope, offset, is_calling) : NULL;
    if (site) {
        printf(" record=%d", site_record_state(cache, site));
        for (size_t i = 0; i < site->rule_count; i++) {
            printf(" | confidence=%d", site->confidences[i]);
            print_rule(site->rules[i]);
        }
    }
}

static void answer(const char *mode, struct bare_module *bare)
{
    const struct elf_image *image = bare->image;
    const struct cfi_section header = cfi_section_named(image, ".eh_frame_hdr");
    const struct cfi_section debug_frame = cfi_section_named(image, ".debug_frame");
    const struct cfi_section frames =
        debug_frame.bytes.size ? debug_frame : cfi_section_named(image, ".eh_frame");
    struct cfi_index index;
    cfi_index_init(&index, &frames, frames.is_debug_frame ? NULL : &header);
    struct site_cache *cache = allocate(1, sizeof *cache);

    for (char line[64]; fgets(line, sizeof line, stdin); putchar('\n')) {
        const uint64_t address = strtoull(line, NULL, 16);
        struct table_entry entry;
        struct rule rule;
        if (strcmp(mode, "cfi") == 0)
            print_cfi(&index, address);
        else if (strcmp(mode, "exidx") == 0)
            print_exidx(image, address);
        else if (strcmp(mode, "tables") != 0)
            print_site(cache, bare, address, strcmp(mode, "calling") == 0);
        else if (tables_find(&bare->module, address, &entry, &rule))
            print_rule(&rule);
    }
    site_cache_deinit(cache);
    free(cache);
    cfi_index_deinit(&index);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct error error;
    struct elf_image *image = elf_image_open(NULL, argv[2], &error);
    struct bare_module bare;
    bare_module_init(&bare, image);
    const bool found = architecture_of_image(image) != NULL;
    if (found)
        answer(argv[1], &bare);
    else
        fprintf(stderr, "cannot unwind %s\n", argv[2]);
    module_deinit(&bare.module);
    elf_image_close(image);
    return !found;
}
