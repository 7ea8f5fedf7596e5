/* What a process had mapped at one moment.
 *
 * An address space never changes once it is shared, so workers read it without locks. Only the ordering
 * thread makes, retains and releases them. Null is the empty address space. */
#pragma once

#include "locate/binary.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* the binary's offset at `start`; for anonymous memory and the kernel, `start` itself */
    struct binary *binary;
    bool is_executable;
    bool is_shared;          /* a fork does not copy it */
    bool is_copy;            /* of the binary's text, which the program put in its place */
    bool may_hold_generated; /* it is a file's, but the process's perf map or jitdump has the first say */
};

struct address_space;

/* Replaces the caller's reference with one to a space in which `mapping` overlays whatever it overlaps. */
void address_space_map(struct address_space **space, const struct mapping *mapping);
/* The same, for a space without what lay from `start` up to `end`. */
void address_space_unmap(struct address_space **space, uint64_t start, uint64_t end);
struct address_space *address_space_retain(struct address_space *space);
void address_space_release(struct address_space *space);

const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The lowest mapping that ends above `address`, or null. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);
bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end);

/* The anonymous binary of the process, or null. Mappings that came with a fork keep that of an ancestor. */
struct binary *address_space_owner(const struct address_space *space);
/* Replaces the caller's reference, unless the space is empty. */
void address_space_set_owner(struct address_space **space, struct binary *owner);

/* Equal versions mean equal contents, and no version is used twice. The empty space has version zero. */
uint64_t address_space_version(const struct address_space *space);
/* Of the highest mapping. */
uint64_t address_space_end(const struct address_space *space);
/* Whether it has, or once had, memory in which the code at an address depends on the time. */
bool address_space_has_generated_code(const struct address_space *space);
