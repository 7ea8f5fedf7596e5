#include "process/code_place.h"

#include "jit/jit.h"

enum {
    MAX_ANCESTORS = 16,
};

/* A process's own files come first. Memory that came with a fork holds what an ancestor had put there by
 * then.
 */
static bool find_generated(struct binary *owner, const struct mapping *mapping, uint64_t address,
                           uint64_t time, struct code_place *place)
{
    struct code_query query = {address, time, !mapping->is_shared, owner->recorded.pid, UINT64_MAX};
    for (size_t i = 0; owner && i <= MAX_ANCESTORS; i++, owner = owner->recorded.parent) {
        if (jit_locate(owner->jit, &query, &place->offset)) {
            place->module = module_of(owner);
            return true;
        }
        if (owner == mapping->binary)
            break;
        if (query.is_private)
            query.forked_at = owner->recorded.forked_at;
    }
    return false;
}

static struct code_place place_in_file(const struct mapping *mapping, uint64_t address)
{
    struct binary *binary = mapping->binary;
    const uint64_t offset = address - mapping->start + mapping->offset;
    return (struct code_place){
        module_of(binary->recorded.first_mapped ? binary_holding(binary, offset) : binary), offset};
}

struct code_place place_in_mapping(const struct address_space *space, const struct mapping *mapping,
                                   uint64_t address, uint64_t time)
{
    struct binary *binary = mapping->binary;
    struct code_place place;
    if (LIKELY(!binary->jit && !mapping->may_hold_generated))
        return place_in_file(mapping, address);
    struct binary *owner = address_space_owner(space) ? address_space_owner(space) : binary;
    if (find_generated(owner, mapping, address, time, &place))
        return place;
    if (binary->jit)
        return (struct code_place){module_of(owner), place.offset};
    return place_in_file(mapping, address);
}
