#include "resolve/private.h"

struct resolver *resolver_open(const struct resolver_options *options, struct warnings *warnings,
                               struct error *error)
{
    struct resolver *resolver = allocate(1, sizeof *resolver);
    resolver->options = options;
    resolver->warnings = warnings;
    resolver->stacks = stacks_create();
    const char *name = strcmp(options->input, "-") == 0 ? "standard input" : options->input;

    resolver->unpacked = unpacked_create(options->input, &options->search, error);
    if (resolver->unpacked)
        resolver->binaries = binary_set_create(&resolver->unpacked->search, warnings, error);
    if (resolver->unpacked && resolver->binaries)
        resolver->reader =
            reader_open(&(struct reader_options){resolver->unpacked->input, name, options->is_frugal,
                                                 options->stitch, warnings},
                        error);
    if (!resolver->reader) {
        resolver_close(resolver);
        return NULL;
    }
    return resolver;
}

void resolver_close(struct resolver *resolver)
{
    if (!resolver)
        return;
    task_table_destroy(resolver->tasks);
    stacks_destroy(resolver->stacks);
    reader_close(resolver->reader);
    binary_set_destroy(resolver->binaries);
    unpacked_destroy(resolver->unpacked);
    free(resolver);
}

void resolver_on_pause(struct resolver *resolver, pause_handler *handler)
{
    resolver->on_pause = handler;
}

void resolver_on_record(struct resolver *resolver, record_handler *handler)
{
    resolver->on_record = handler;
}

const struct container *resolver_container(const struct resolver *resolver)
{
    return reader_container(resolver->reader);
}

const struct recording *resolver_recording(const struct resolver *resolver)
{
    return reader_recording(resolver->reader);
}

const struct resolver_summary *resolver_summary(const struct resolver *resolver)
{
    return &resolver->summary;
}

const struct stacks *resolver_stacks(const struct resolver *resolver)
{
    return resolver->stacks;
}

struct binary_set *resolver_binaries(const struct resolver *resolver)
{
    return resolver->binaries;
}
