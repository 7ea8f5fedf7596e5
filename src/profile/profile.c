#include "profile/private.h"

struct profile *profile_open(const struct profile_options *options, struct warnings *warnings,
                             struct error *error)
{
    struct profile *profile = allocate(1, sizeof *profile);
    profile->options = options;
    profile->warnings = warnings;
    profile->stacks = stacks_create();
    const char *name = strcmp(options->input, "-") == 0 ? "standard input" : options->input;

    profile->unpacked = unpacked_create(options->input, &options->search, error);
    if (profile->unpacked)
        profile->binaries = binary_set_create(&profile->unpacked->search, warnings, error);
    if (profile->unpacked && profile->binaries)
        profile->reader = reader_open(&(struct reader_options){profile->unpacked->input, name,
                                                               options->is_frugal, options->stitch, warnings},
                                      error);
    if (!profile->reader) {
        profile_close(profile);
        return NULL;
    }
    return profile;
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    machine_destroy(profile->machine);
    stacks_destroy(profile->stacks);
    reader_close(profile->reader);
    binary_set_destroy(profile->binaries);
    unpacked_destroy(profile->unpacked);
    free(profile);
}

void profile_on_pause(struct profile *profile, pause_handler *handler)
{
    profile->on_pause = handler;
}

void profile_on_record(struct profile *profile, record_handler *handler)
{
    profile->on_record = handler;
}

const struct container *profile_container(const struct profile *profile)
{
    return reader_container(profile->reader);
}

const struct recording *profile_recording(const struct profile *profile)
{
    return reader_recording(profile->reader);
}

const struct profile_summary *profile_summary(const struct profile *profile)
{
    return &profile->summary;
}

const struct stacks *profile_stacks(const struct profile *profile)
{
    return profile->stacks;
}

struct binary_set *profile_binaries(const struct profile *profile)
{
    return profile->binaries;
}
