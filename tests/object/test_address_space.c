#include "support/test.h"

#include "object/address_space.h"

enum {
    UNITS = 96,
    UNIT = 1 << 16,
    SPACES = 4
};

struct modelled_space {
    struct address_space *space;
    struct location units[UNITS];
};

static void map_at_random(struct modelled_space *model, uint64_t *seed)
{
    static struct module modules[3];
    uint64_t start = random_next(seed) % UNITS;
    uint64_t length = random_next(seed) % 12;
    length = MINIMUM(length, UNITS - start);
    uint64_t choice = random_next(seed) % (COUNT_OF(modules) + 1);
    struct location first = {choice < COUNT_OF(modules) ? &modules[choice] : NULL,
                             (start + random_next(seed) % 2) * UNIT};
    assert_ok(address_space_map(&model->space, start * UNIT, length * UNIT, first));
    for (uint64_t i = 0; i < length; i++)
        model->units[start + i] = (struct location){first.module, first.offset + i * UNIT};
}

static void assert_agrees(struct modelled_space *model)
{
    for (uint64_t i = 0; i < (uint64_t)2 * UNITS; i++) {
        struct location wanted = model->units[i / 2];
        uint64_t inside = i % 2 * (UNIT - 1);
        uint64_t address = i / 2 * UNIT + inside;
        struct location found = address_space_locate(model->space, address);
        assert_ptr_equal(found.module, wanted.module);
        assert_int_equal(found.offset, wanted.module ? wanted.offset + inside : address);
    }
}

TEST(mappings_and_forks_agree_with_a_model)
{
    struct modelled_space models[SPACES] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 3000; step++) {
        struct modelled_space *model = &models[random_next(&seed) % SPACES];
        if (random_next(&seed) % 10) {
            map_at_random(model, &seed);
        } else {
            struct modelled_space parent = models[random_next(&seed) % SPACES];
            address_space_share(parent.space);
            address_space_destroy(model->space);
            *model = parent;
        }
        for (size_t i = 0; i < SPACES; i++)
            assert_agrees(&models[i]);
    }
    for (size_t i = 0; i < SPACES; i++)
        address_space_destroy(models[i].space);
}

TEST(a_mapping_does_not_wrap_around)
{
    struct module module = {0};
    AUTO(address_space) struct address_space *space = NULL;
    assert_ok(address_space_map(&space, UINT64_MAX - 9, 100, (struct location){&module, 0}));
    assert_int_equal(address_space_locate(space, UINT64_MAX - 2).offset, 7);
    assert_null(address_space_locate(space, 5).module);
}

TEST_MAIN(CASE(mappings_and_forks_agree_with_a_model), CASE(a_mapping_does_not_wrap_around))
