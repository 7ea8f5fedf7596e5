#include "output/report/namesakes.h"

#include "base/file.h"
#include "base/table.h"
#include "symbol/demangle.h"

/* Its padding is zeroed, and equal strings are the same pointer. */
struct namesake {
    const struct named_binary *binary;
    const char *name, *parameters;
    struct definition definition;
};

/* What a suffix says besides the parameters. */
enum detail {
    DETAIL_NONE,
    DETAIL_FILE,
    DETAIL_PATH,
    DETAIL_NUMBER,
};

struct member {
    const struct namesake *function;
    uint32_t number;
};

static const char *take_text(struct namesakes *namesakes)
{
    const char *text = intern_string(&namesakes->strings, buffer_string(&namesakes->text));
    namesakes->text.size = 0;
    return text;
}

static bool is_mangled(const struct named_frame *frame)
{
    return frame->linkage_name != frame->function;
}

/* Units in different folders reach one file by different paths. Links and build sandboxes give a header paths
 * that no tidying makes equal, so only its name counts. */
static const char *file_identity(struct namesakes *namesakes, const char *path)
{
    const char *extension = path ? strrchr(path_name(path), '.') : NULL;
    char *tidy = path ? path_tidy(!extension || extension[1] == 'h' ? path_name(path) : path) : NULL;
    buffer_append_string(&namesakes->text, tidy ? tidy : "");
    free(tidy);
    return take_text(namesakes);
}

static uint32_t function_number(struct namesakes *namesakes, const struct named_frame *frame)
{
    struct namesake function;
    memset(&function, 0, sizeof function);
    function.binary = frame->binary;
    function.name = frame->function;
    function.definition = frame->definition;
    function.definition.file = file_identity(namesakes, frame->definition.file);
    const uint32_t definition = intern(&namesakes->definitions, &function, sizeof function);
    const bool is_new = definition == namesakes->defined.count;
    /* gcc gives the inlined copies of a static C++ function no linkage name, and so no parameters. */
    if (!is_new && !is_mangled(frame))
        return namesakes->defined.items[definition];

    if (is_mangled(frame))
        demangle_parameters(frame->linkage_name, &namesakes->text);
    function.parameters = take_text(namesakes);
    if (is_unique_in_program(frame->linkage_name))
        function.definition = (struct definition){.file = take_text(namesakes)};
    const uint32_t number = intern(&namesakes->functions, &function, sizeof function);
    if (is_new)
        array_push(&namesakes->defined, number);
    return number;
}

/* Namesakes come together, and among them those of the same parameters. */
static int compare_members(const void *first, const void *second)
{
    const struct namesake *a = ((const struct member *)first)->function,
                          *b = ((const struct member *)second)->function;
    int order = COMPARE((uintptr_t)a->binary, (uintptr_t)b->binary);
    order = order ? order : COMPARE((uintptr_t)a->name, (uintptr_t)b->name);
    order = order ? order : strcmp(a->parameters, b->parameters);
    order = order ? order : strcmp(a->definition.file, b->definition.file);
    order = order ? order : COMPARE(a->definition.line, b->definition.line);
    return order ? order : COMPARE(a->definition.serial, b->definition.serial);
}

static const char *describe(struct namesakes *namesakes, const struct namesake *function, enum detail detail,
                            size_t index)
{
    struct buffer *text = &namesakes->text;
    const struct definition *definition = &function->definition;
    buffer_append_printable(text, function->parameters);
    if (detail && *definition->file) {
        buffer_append_string(text, " [");
        buffer_append_printable(text, detail == DETAIL_PATH ? definition->file : path_name(definition->file));
        if (definition->line)
            buffer_printf(text, ":%u", definition->line);
        buffer_append_char(text, ']');
    }
    if (detail == DETAIL_NUMBER)
        buffer_printf(text, " #%zu", index + 1);
    return take_text(namesakes);
}

/* For namesakes with the same parameters. */
static void tell_apart(struct namesakes *namesakes, const struct member *members, size_t count)
{
    struct table seen = {0};
    for (enum detail detail = DETAIL_NONE; seen.count < count; detail++) {
        table_clear(&seen);
        for (size_t i = 0; i < count; i++) {
            const char *suffix = describe(namesakes, members[i].function, detail, i);
            namesakes->suffixes.items[members[i].number] = suffix;
            table_put(&seen, (uintptr_t)suffix, true);
        }
    }
    table_deinit(&seen);
}

static bool are_namesakes(const struct member *a, const struct member *b)
{
    return a->function->binary == b->function->binary && a->function->name == b->function->name;
}

void namesakes_find(struct namesakes *namesakes, const struct frame_list *frames)
{
    ARRAY(struct member) members = {0};
    for (int pass = 0; pass < 2; pass++) /* mangled names first, as the others borrow from them */
        array_for_each (frame, &frames->list)
            if (is_mangled(*frame) == (pass == 0))
                function_number(namesakes, *frame);
    for (uint32_t i = 0; i < namesakes->functions.keys.count; i++)
        array_push(&members, (struct member){interned(&namesakes->functions, i), i});
    array_extend(&namesakes->suffixes, members.count);
    array_sort(&members, compare_members);
    for (size_t first = 0, end; first < members.count; first = end) {
        const struct member *member = &members.items[first];
        for (end = first + 1; end < members.count && are_namesakes(member, &members.items[end]) &&
                              member->function->parameters == members.items[end].function->parameters;)
            end++;
        if ((first && are_namesakes(member - 1, member)) ||
            (first + 1 < members.count && are_namesakes(member, member + 1)))
            tell_apart(namesakes, member, end - first);
    }
    array_deinit(&members);
}

void namesakes_deinit(struct namesakes *namesakes)
{
    interner_deinit(&namesakes->strings);
    interner_deinit(&namesakes->functions);
    interner_deinit(&namesakes->definitions);
    array_deinit(&namesakes->defined);
    array_deinit(&namesakes->suffixes);
    buffer_deinit(&namesakes->text);
}

const char *namesakes_suffix(struct namesakes *namesakes, const struct named_frame *frame)
{
    const uint32_t number = function_number(namesakes, frame);
    const char *suffix = number < namesakes->suffixes.count ? namesakes->suffixes.items[number] : NULL;
    return suffix ? suffix : "";
}
