#include "annotate/functions.h"

#include "base/file.h"
#include "profile/stable_names.h"
#include "symbol/demangle.h"
#include "symbol/short_name.h"

static uint32_t outer_frame(const struct named_place *place)
{
    return place->frames.items[place->frames.count - 1];
}

static const char *keep_name(struct sampled_functions *functions, const struct named_frame *frame)
{
    if (!frame->has_name || frame->origin == ORIGIN_JIT || !frame->binary->open)
        return frame->function;
    const enum language language = language_remembered(&functions->languages, frame->binary->open);
    /* OCaml's numbers change with a rebuild, but within one build they tell functions apart. */
    const struct span name = language == LANGUAGE_OCAML ? span_of_string(frame->function)
                                                        : stable_function_name(frame->function, language);
    return interned_string(&functions->strings, intern(&functions->strings, name.data, name.size));
}

static uint32_t add_frame(struct sampled_functions *functions, const struct named_frame *frame)
{
    struct buffer parameters = {0};
    demangle_parameters(frame->linkage_name, &parameters);
    const struct sampled_function function = {frame, keep_name(functions, frame),
                                              intern_string(&functions->strings, buffer_string(&parameters)),
                                              .number = (uint32_t)functions->by_number.count};
    buffer_deinit(&parameters);
    const uintptr_t key[] = {frame->binary->number,          (uintptr_t)function.name,
                             (uintptr_t)function.parameters, (uintptr_t)frame->definition.file,
                             frame->definition.line,         frame->definition.serial};
    const uint32_t number = intern(&functions->keys, key, sizeof key);
    if (number == function.number)
        array_push(&functions->by_number, function);
    return number;
}

static void add_row(struct sampled_functions *functions, const struct row *row)
{
    const struct store *store = functions->tally->store;
    const struct named_stack stack = store_stack(store, row->stack);
    for (uint32_t i = 0; i < stack.depth; i++) {
        const uint32_t number = outer_frame(stack.places[i]);
        const struct named_frame *frame = names_frame(store_names(store), number);
        if (!frame->binary)
            continue;
        array_extend(&functions->of_frame, (size_t)number + 1);
        if (!functions->of_frame.items[number])
            functions->of_frame.items[number] = add_frame(functions, frame) + 1;
        struct sampled_function *function =
            &functions->by_number.items[functions->of_frame.items[number] - 1];
        if (!i) {
            function->self = add_weights(function->self, row->weight);
            function->samples += row->samples;
        }
        if (function->last_row != row)
            function->total = add_weights(function->total, row->weight);
        function->last_row = row;
    }
}

static int by_heat(const void *a, const void *b)
{
    const struct sampled_function *first = *(const struct sampled_function *const *)a,
                                  *second = *(const struct sampled_function *const *)b;
    int order = COMPARE(second->self, first->self);
    order = order ? order : COMPARE(second->total, first->total);
    return order ? order : COMPARE(first->number, second->number);
}

void sampled_functions_init(struct sampled_functions *functions, const struct tally *tally)
{
    *functions = (struct sampled_functions){.tally = tally};
    array_for_each (row, &tally->rows)
        add_row(functions, row);
    array_for_each (function, &functions->by_number)
        array_push(&functions->hottest, function);
    array_sort(&functions->hottest, by_heat);
}

void sampled_functions_deinit(struct sampled_functions *functions)
{
    array_deinit(&functions->by_number);
    array_deinit(&functions->hottest);
    array_deinit(&functions->of_frame);
    interner_deinit(&functions->keys);
    interner_deinit(&functions->strings);
    table_deinit(&functions->languages);
}

const struct sampled_function *function_of_place(const struct sampled_functions *functions,
                                                 const struct named_place *place)
{
    const uint32_t frame = outer_frame(place);
    const uint32_t number = frame < functions->of_frame.count ? functions->of_frame.items[frame] : 0;
    return number ? &functions->by_number.items[number - 1] : NULL;
}

/* The function on whose places the chosen frames have most weight. `is_chosen` has a flag for each frame. */
static const struct sampled_function *find_holder(const struct sampled_functions *functions,
                                                  const bool *is_chosen)
{
    uint64_t *weights = allocate(functions->by_number.count, sizeof *weights);
    const struct sampled_function *best = NULL;
    array_for_each (row, &functions->tally->rows) {
        const struct named_stack stack = store_stack(functions->tally->store, row->stack);
        const struct sampled_function *holder = NULL;
        for (uint32_t i = 0; i < stack.depth && !holder; i++)
            for (size_t j = 0; j < stack.places[i]->frames.count && !holder; j++)
                if (is_chosen[stack.places[i]->frames.items[j]])
                    holder = function_of_place(functions, stack.places[i]);
        if (!holder)
            continue;
        weights[holder->number] = add_weights(weights[holder->number], row->weight);
        best = !best || weights[holder->number] > weights[best->number] ? holder : best;
    }
    free(weights);
    return best;
}

const struct sampled_function *function_of_frame(const struct sampled_functions *functions,
                                                 const struct named_frame *frame)
{
    const struct names *names = store_names(functions->tally->store);
    bool *is_chosen = allocate(names_frame_count(names), sizeof *is_chosen);
    for (uint32_t i = 0; i < names_frame_count(names); i++) {
        const struct named_frame *other = names_frame(names, i);
        is_chosen[i] = other->linkage_name == frame->linkage_name && other->binary == frame->binary &&
                       other->definition.file == frame->definition.file &&
                       other->definition.serial == frame->definition.serial;
    }
    const struct sampled_function *holder = find_holder(functions, is_chosen);
    free(is_chosen);
    return holder;
}

static bool is_in_binary(const struct named_frame *frame, const char *binary)
{
    if (!binary || !frame->binary)
        return frame->binary;
    const char *name = frame->binary->short_name;
    const size_t length = strlen(binary);
    return strcmp(frame->binary->path, binary) == 0 ||
           (strncmp(name, binary, length) == 0 && strchr(".-", name[length]));
}

static bool ends_in(const char *qualified, const char *name)
{
    const size_t whole = strlen(qualified), length = strlen(name);
    return whole > length && strcmp(qualified + whole - length, name) == 0 &&
           strchr(":. *~", qualified[whole - length - 1]);
}

/* With or without what `report` adds to tell namesakes apart. */
static bool is_spelled(const struct named_frame *frame, const char *own, const char *name, bool loosely)
{
    if (loosely) {
        const size_t length = strlen(name);
        const char *at = frame->origin == ORIGIN_JIT ? strstr(own, name) : NULL;
        return ends_in(own, name) || (strncmp(own, name, length) == 0 && own[length] == '<') ||
               (at && (at == own || strchr(":. *~^+", at[-1])) && strchr(" :(", at[length]));
    }
    const size_t length = strlen(own);
    if (strncmp(name, own, length) != 0)
        return false;
    struct buffer suffix = {0};
    if (name[length] == '(')
        demangle_parameters(frame->linkage_name, &suffix);
    else if (name[length] && frame->definition.file)
        buffer_printf(&suffix, frame->definition.line ? " [%s:%u]" : " [%s]",
                      path_name(frame->definition.file), frame->definition.line);
    const bool is_same = strcmp(name + length, buffer_string(&suffix)) == 0;
    buffer_deinit(&suffix);
    return is_same;
}

static bool is_named(const struct named_frame *frame, const char *name, bool loosely)
{
    struct buffer shortened = {0};
    append_short_name(&shortened, frame->function);
    const bool is_it = strcmp(frame->linkage_name, name) == 0 ||
                       is_spelled(frame, frame->function, name, loosely) ||
                       is_spelled(frame, buffer_string(&shortened), name, loosely);
    buffer_deinit(&shortened);
    return is_it;
}

static void match_names(const struct sampled_functions *functions, const char *name, const char *binary,
                        bool loosely, struct function_matches *matches)
{
    const struct names *names = store_names(functions->tally->store);
    bool *is_chosen = allocate(names_frame_count(names), sizeof *is_chosen);
    bool *has_name = allocate(functions->by_number.count, sizeof *has_name);
    for (uint32_t i = 0; i < names_frame_count(names); i++) {
        const struct named_frame *frame = names_frame(names, i);
        is_chosen[i] = is_in_binary(frame, binary) && (!name || is_named(frame, name, loosely));
        if (is_chosen[i] && i < functions->of_frame.count && functions->of_frame.items[i])
            has_name[functions->of_frame.items[i] - 1] = true;
    }
    array_for_each (function, &functions->hottest) {
        const struct named_frame *frame = (*function)->frame;
        if (has_name[(*function)->number] ||
            (name && is_in_binary(frame, binary) && is_spelled(frame, (*function)->name, name, loosely)))
            array_push(&matches->list, *function);
    }
    const struct sampled_function *holder = matches->list.count ? NULL : find_holder(functions, is_chosen);
    if (holder)
        array_push(&matches->list, holder);
    matches->is_inlined = holder;
    free(is_chosen);
    free(has_name);
}

void find_functions(const struct sampled_functions *functions, const char *name, const char *binary,
                    struct function_matches *matches)
{
    *matches = (struct function_matches){0};
    match_names(functions, name, binary, false, matches);
    if (!matches->list.count && name)
        match_names(functions, name, binary, true, matches);
}
