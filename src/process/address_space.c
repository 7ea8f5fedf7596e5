/* A persistent AVL tree of disjoint mappings: a fork shares the root, and a new mapping copies O(log n)
 * nodes. Each node is itself an address space. The helpers take over the references that they are given. */
#include "process/address_space.h"

#include "base/memory.h"

#include <stdatomic.h>

struct address_space {
    struct mapping mapping;
    struct address_space *child[2];
    uint32_t references;
    uint8_t height;
    bool has_generated_code; /* this and what follows are those of a root */
    uint64_t version;
    struct binary *owner;
};

enum side {
    BELOW,
    ABOVE,
};

static enum side opposite(enum side side)
{
    return side == BELOW ? ABOVE : BELOW;
}

static uint8_t height_of(const struct address_space *tree)
{
    return tree ? tree->height : 0;
}

/* A node with the same contents that the caller alone refers to, and so may change. */
static struct address_space *unshare_node(struct address_space *node)
{
    if (node->references == 1)
        return node;
    node->references--;
    struct address_space *copy = reallocate(NULL, 1, sizeof *copy);
    *copy = *node;
    copy->references = 1;
    address_space_retain(copy->child[BELOW]);
    address_space_retain(copy->child[ABOVE]);
    return copy;
}

static struct address_space *attach(struct address_space *node, enum side side, struct address_space *child)
{
    node->child[side] = child;
    node->height = (uint8_t)(1 + MAX(height_of(node->child[BELOW]), height_of(node->child[ABOVE])));
    return node;
}

/* Lifts the child on `side` over its unshared parent. */
static struct address_space *rotate(struct address_space *node, enum side side)
{
    struct address_space *top = unshare_node(node->child[side]);
    return attach(top, opposite(side), attach(node, side, top->child[opposite(side)]));
}

static struct address_space *rebalance(struct address_space *node, enum side heavy)
{
    const enum side light = opposite(heavy);
    struct address_space *child = node->child[heavy];
    if (child->height <= height_of(node->child[light]) + 1)
        return node;
    if (height_of(child->child[light]) > height_of(child->child[heavy]))
        node->child[heavy] = rotate(child, light);
    return rotate(node, heavy);
}

/* Balances an unshared node whose children are balanced, however much their heights differ. */
static struct address_space *join(struct address_space *node)
{
    const enum side tall = height_of(node->child[ABOVE]) > height_of(node->child[BELOW]) ? ABOVE : BELOW;
    const enum side low = opposite(tall);
    if (height_of(node->child[tall]) <= height_of(node->child[low]) + 1)
        return attach(node, tall, node->child[tall]);
    struct address_space *top = unshare_node(node->child[tall]);
    node->child[tall] = top->child[low];
    return rebalance(attach(top, low, join(node)), low);
}

/* What lies on one side of `address`; a mapping that spans it is cut. */
static struct address_space *keep_side(struct address_space *tree, enum side kept, uint64_t address)
{
    if (!tree)
        return NULL;
    struct mapping *mapping = &tree->mapping;
    if (kept == BELOW ? mapping->start >= address : mapping->end <= address) {
        tree = unshare_node(tree);
        struct address_space *rest = tree->child[kept];
        address_space_release(tree->child[opposite(kept)]);
        free(tree);
        return keep_side(rest, kept, address);
    }
    tree = unshare_node(tree);
    mapping = &tree->mapping;
    if (kept == BELOW) {
        mapping->end = MIN(mapping->end, address);
    } else if (mapping->start < address) {
        mapping->offset += address - mapping->start;
        mapping->start = address;
    }
    tree->child[opposite(kept)] = keep_side(tree->child[opposite(kept)], kept, address);
    return join(tree);
}

/* `node` overlaps nothing. */
static struct address_space *insert(struct address_space *tree, struct address_space *node)
{
    if (!tree)
        return join(node);
    tree = unshare_node(tree);
    const enum side side = node->mapping.start < tree->mapping.start ? BELOW : ABOVE;
    return rebalance(attach(tree, side, insert(tree->child[side], node)), side);
}

static uint64_t new_version(void)
{
    static _Atomic uint64_t last_version; /* only a source of unique numbers: no result depends on it */
    return ++last_version;
}

void address_space_map(struct address_space **space, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;
    const bool has_generated_code = address_space_has_generated_code(*space) || mapping->may_hold_generated ||
                                    (mapping->binary && mapping->binary->jit);
    struct binary *owner = address_space_owner(*space);
    struct address_space *node = allocate(1, sizeof *node);
    node->mapping = *mapping;
    node->references = 1;
    if (address_space_overlaps(*space, mapping->start, mapping->end)) {
        node->child[BELOW] = keep_side(address_space_retain(*space), BELOW, mapping->start);
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer does not follow the reference taken above.
        node->child[ABOVE] = keep_side(*space, ABOVE, node->mapping.end);
        *space = join(node);
    } else {
        *space = insert(*space, node);
    }
    (*space)->version = new_version();
    (*space)->has_generated_code = has_generated_code;
    (*space)->owner = owner;
}

void address_space_unmap(struct address_space **space, uint64_t start, uint64_t end)
{
    if (start >= end || !address_space_overlaps(*space, start, end))
        return;
    const struct address_space root = **space;
    struct address_space *below = keep_side(address_space_retain(*space), BELOW, start);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer does not follow the reference taken above.
    struct address_space *above = keep_side(*space, ABOVE, end);
    /* The lowest mapping above joins the two halves. */
    const struct mapping *next = address_space_next(above, end);
    *space = below ? unshare_node(below) : NULL;
    if (next) {
        struct address_space *node = allocate(1, sizeof *node);
        *node = (struct address_space){.mapping = *next, .child[BELOW] = *space, .references = 1};
        node->child[ABOVE] = keep_side(above, ABOVE, node->mapping.end);
        *space = join(node);
    }
    if (*space) {
        (*space)->version = new_version();
        (*space)->has_generated_code = root.has_generated_code;
        (*space)->owner = root.owner;
    }
}

struct binary *address_space_owner(const struct address_space *space)
{
    return space ? space->owner : NULL;
}

void address_space_set_owner(struct address_space **space, struct binary *owner)
{
    if (!*space || (*space)->owner == owner)
        return;
    *space = unshare_node(*space);
    (*space)->version = new_version();
    (*space)->owner = owner;
}

struct address_space *address_space_retain(struct address_space *space)
{
    if (space)
        space->references++;
    return space;
}

void address_space_release(struct address_space *space)
{
    if (!space || --space->references)
        return;
    address_space_release(space->child[BELOW]);
    address_space_release(space->child[ABOVE]);
    free(space);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    while (space && address - space->mapping.start >= space->mapping.end - space->mapping.start)
        space = space->child[address >= space->mapping.start];
    return space ? &space->mapping : NULL;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
    const struct mapping *next = NULL;
    for (; space; space = space->child[address >= space->mapping.end])
        if (address < space->mapping.end)
            next = &space->mapping;
    return next;
}

bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end)
{
    while (space && (end <= space->mapping.start || start >= space->mapping.end))
        space = space->child[start >= space->mapping.end];
    return space != NULL;
}

uint64_t address_space_version(const struct address_space *space)
{
    return space ? space->version : 0;
}

uint64_t address_space_end(const struct address_space *space)
{
    while (space && space->child[ABOVE])
        space = space->child[ABOVE];
    return space ? space->mapping.end : 0;
}

bool address_space_has_generated_code(const struct address_space *space)
{
    return space && space->has_generated_code;
}
