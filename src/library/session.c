#include "library/session.h"

#include "unwind/unwinder.h"

bool copy_sized(void *copy, size_t size, const void *given, const char *name, struct error *error)
{
    const size_t given_size = *(const size_t *)given;
    if (given_size < size || given_size > 4096)
        return fail(error, "struct %s has a size of %zu: set that member to its sizeof", name, given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const uint8_t *)given)[i])
            return fail(error, "struct %s has a member that is too new for this libunspool", name);
    memcpy(copy, given, size);
    return true;
}

static const char *keep_string(struct unspool *session, const char *string)
{
    return string ? arena_copy(&session->arena, string, strlen(string)) : NULL;
}

static const char *const *keep_list(struct unspool *session, const char *const *list, size_t *count)
{
    while (list && list[*count])
        ++*count;
    const char **copy = arena_allocate(&session->arena, *count * sizeof *copy);
    for (size_t i = 0; list && i < *count; i++)
        copy[i] = keep_string(session, list[i]);
    return copy;
}

static enum unspool_status take_options(struct unspool *session, const struct unspool_options *given)
{
    struct unspool_options options = {0};
    if (given && !copy_sized(&options, sizeof options, given, "unspool_options", &session->error))
        return UNSPOOL_BAD_ARGUMENT;
    if (options.flags & ~(uint32_t)UNSPOOL_SOURCE_LINES)
        return UNSPOOL_BAD_ARGUMENT;
    const bool has_lines = options.flags & UNSPOOL_SOURCE_LINES;
    session->naming = (struct symbol_options){
        .inline_frames = has_lines, .lines = has_lines, .demangle = true, .ignores_dwarf = !has_lines};
    session->max_frames = options.max_frames ? options.max_frames : DEFAULT_MAX_STACK;
    struct search_options *search = &session->search;
    search->sysroots = keep_list(session, options.sysroots, &search->sysroot_count);
    search->debug_dirs = keep_list(session, options.debug_dirs, &search->debug_dir_count);
    search->kallsyms = keep_string(session, options.kallsyms);
    search->is_offline = true;
    session->warnings = warnings_create();
    return UNSPOOL_OK;
}

static enum unspool_status begin(struct unspool *session, const struct unspool_options *options)
{
    RETURN_FROM_SESSION(session, take_options(session, options));
}

enum unspool_status unspool_create(const struct unspool_options *options, struct unspool **session)
{
    *session = calloc(1, sizeof **session);
    const enum unspool_status status = *session ? begin(*session, options) : UNSPOOL_NO_MEMORY;
    if (status != UNSPOOL_OK) {
        unspool_destroy(*session);
        *session = NULL;
    }
    return status;
}

static enum unspool_status tear_down(struct unspool *session)
{
    unwinder_destroy(session->unwinder);
    backtrace_deinit(&session->backtrace);
    array_deinit(&session->stack.frames);
    catalog_deinit(&session->catalog);
    binary_set_destroy(session->catalog.binaries);
    warnings_destroy(session->warnings);
    arena_deinit(&session->arena);
    return UNSPOOL_OK;
}

static enum unspool_status end(struct unspool *session)
{
    RETURN_FROM_SESSION(session, tear_down(session));
}

void unspool_destroy(struct unspool *session)
{
    if (!session)
        return;
    while (!session->ledger.is_abandoned && !LIST_EMPTY(&session->recordings))
        unspool_recording_close(LIST_FIRST(&session->recordings));
    while (!session->ledger.is_abandoned && !LIST_EMPTY(&session->processes))
        unspool_process_destroy(LIST_FIRST(&session->processes));
    end(session);
    ledger_deinit(&session->ledger);
    free(session);
}

const char *unspool_error(const struct unspool *session)
{
    if (!session)
        return "there is no session: memory ran out, or its options have a wrong size or an unknown flag";
    return session->ledger.is_abandoned ? "out of memory" : session->error.message;
}

size_t unspool_warnings(struct unspool *session, const char *const **lines)
{
    size_t count = 0;
    *lines = session->ledger.is_abandoned ? NULL : warnings_list(session->warnings, &count);
    return count;
}
