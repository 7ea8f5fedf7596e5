/* What the kernel's chains show of a process's generated code, which no single one of them can. */
#pragma once

#include "perfdata/sample.h"
#include "process/address_space.h"

/* A zeroed one has seen nothing. */
struct generated_chains {
    uint32_t samples;
    uint32_t broken_score;
    uint64_t methods_seen; /* a bit for each, by its hash */
    bool has_compiled_caller, has_warned;
};

/* Whether it is a JVM that runs without -XX:+PreserveFramePointer, by the evidence so far. */
bool generated_chains_omit_records(const struct generated_chains *chains);

/* For the ordering thread, with the process's samples in time order. */
void generated_chains_note(struct generated_chains *chains, const struct address_space *space,
                           const struct sample *sample);
