#include "support/unit.h"

#include "process/address_space.h"
#include "support/random.h"

#include <pthread.h>

enum {
    ADDRESSES = 400,
    SPACES = 6,
    IN_ORDER = 30000,
    SMALL_STACK = 256 << 10, /* less than 16 bytes for each of those */
};

/* The same as an address space, byte by byte. Offset zero stands for nothing mapped. */
struct model {
    struct address_space *space;
    uint64_t offsets[ADDRESSES];
};

static void check(const struct model *model)
{
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const struct mapping *found = address_space_find(model->space, address);
        assert_int_equal(found ? address - found->start + found->offset : 0, model->offsets[address]);
        assert_int_equal(address_space_overlaps(model->space, address, address + 1), found != NULL);
    }
}

TEST(overlays_never_reach_a_shared_copy)
{
    static struct model models[SPACES];
    uint64_t seed = 1;
    for (uint64_t step = 1; step <= 3000; step++) {
        struct model *model = &models[random_below(&seed, SPACES)];
        if (step % 16 == 0) {
            const struct model *parent = &models[random_below(&seed, SPACES)];
            address_space_retain(parent->space);
            address_space_release(model->space);
            memmove(model, parent, sizeof *model);
        }
        const uint64_t size = 1 + random_below(&seed, step % 50 ? 6 : 200);
        const uint64_t start = random_below(&seed, ADDRESSES - (size_t)size);
        const uint64_t version = address_space_version(model->space);
        address_space_map(&model->space,
                          &(struct mapping){start, start + size, step * 1000, NULL, .is_executable = true});
        assert_int_not_equal(address_space_version(model->space), version);
        for (uint64_t i = 0; i < size; i++)
            model->offsets[start + i] = step * 1000 + i;
        check(&models[step % SPACES]);
    }
    for (size_t i = 0; i < SPACES; i++)
        address_space_release(models[i].space);
}

static void *map_in_order(void *space)
{
    for (uint64_t i = IN_ORDER; i; i--)
        address_space_map(space, &(struct mapping){2 * i, 2 * i + 1, i, NULL, .is_executable = true});
    return NULL;
}

/* A tree that lost its balance would overflow the thread's stack. */
TEST(mappings_in_address_order_stay_shallow)
{
    struct address_space *space = NULL;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    assert_int_equal(pthread_create(&thread, &attributes, map_in_order, &space), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    for (uint64_t i = 1; i <= IN_ORDER; i++)
        assert_int_equal(address_space_find(space, 2 * i)->offset, i);
    address_space_release(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlays_never_reach_a_shared_copy),
        cmocka_unit_test(mappings_in_address_order_stay_shallow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
