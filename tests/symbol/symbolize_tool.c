/* Names the addresses on standard input, in hexadecimal, as llvm-symbolizer does for one binary.
 *
 *   symbolize_tool [--no-inline] [--no-demangle] [--sysroot DIR] [--debug-dir DIR] BINARY
 *
 * For each address it prints a line FUNCTION <tab> FILE <tab> LINE for each frame, and then "+OFFSET". */
#include "base/buffer.h"
#include "symbol/symbolizer.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_symbol(const struct symbol *symbol, uint64_t offset)
{
    struct buffer text = {0};
    for (size_t i = 0; i < symbol->count; i++) {
        const struct source_frame *frame = &symbol->frames[i];
        buffer_append_printable(&text, frame->function ? frame->function : "??");
        buffer_append_char(&text, '\t');
        buffer_append_printable(&text, frame->file ? frame->file : "??");
        buffer_printf(&text, "\t%" PRIu32 "\n", frame->line);
    }
    const bool is_named = symbol->frames[symbol->count - 1].function;
    printf("%s+%" PRIu64 "\n", buffer_string(&text), is_named ? offset - symbol->function_offset : 0);
    buffer_deinit(&text);
}

static void name_addresses(struct symbolizer *symbolizer, struct binary *binary)
{
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        static const struct source_frame unknown = {0};
        struct symbol symbol = {.frames = &unknown, .count = 1};
        uint64_t offset = 0;
        if (binary_address_to_offset(binary, strtoull(line, NULL, 16), &offset))
            symbolize(symbolizer, binary, offset, &symbol);
        print_symbol(&symbol, offset);
    }
}

int main(int count, char **arguments)
{
    static const struct option known[] = {
        {"no-inline", no_argument, NULL, 'i'},
        {"no-demangle", no_argument, NULL, 'm'},
        {"sysroot", required_argument, NULL, 's'},
        {"debug-dir", required_argument, NULL, 'd'},
        {0},
    };
    struct symbol_options options = {.inline_frames = true, .lines = true, .demangle = true};
    const char *debug_dir = NULL;
    const char *sysroot = NULL;
    struct search_options search = {.sysroots = &sysroot, .debug_dirs = &debug_dir};
    for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
        options.inline_frames &= option != 'i';
        options.demangle &= option != 'm';
        sysroot = option == 's' ? optarg : sysroot;
        search.sysroot_count = sysroot != NULL;
        debug_dir = option == 'd' ? optarg : debug_dir;
    }
    search.debug_dir_count = debug_dir != NULL;

    struct error error = {"give one binary"};
    struct warnings *warnings = warnings_create();
    struct elf_image *image = optind + 1 == count ? elf_image_open(sysroot, arguments[optind], &error) : NULL;
    struct binary_set *set = image ? binary_set_create(&search, warnings, &error) : NULL;
    if (set) {
        binary_set_describe_target(set, &(struct target){.arch = image->arch});
        const struct binary_identity identity = {.path = arguments[optind], .build_id = image->build_id};
        struct symbolizer *symbolizer = symbolizer_create(&options, set, warnings);
        name_addresses(symbolizer, binary_set_intern(set, &identity));
        symbolizer_destroy(symbolizer);
        binary_set_destroy(set);
    } else {
        warnings_add(warnings, "%s", error.message);
    }
    size_t warning_count;
    const char *const *lines = warnings_list(warnings, &warning_count);
    for (size_t i = 0; i < warning_count; i++)
        fprintf(stderr, "%s\n", lines[i]);
    warnings_destroy(warnings);
    if (image)
        elf_image_close(image);
    return !set;
}
