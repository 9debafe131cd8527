/* Feeding a profile as a live view does: stacks and weights pushed in, and flushed repeatedly. */
#include "profile/builder.h"
#include "support/test.h"

TEST(memory_follows_distinct_stacks_across_flushes)
{
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    AUTO(tracker) struct tracker *tracker = NULL;
    struct site_table sites;
    struct profile_builder *builder;
    uint32_t event;
    assert_ok(pevkit_profile_create(NULL, &profile));
    assert_ok(tracker_create(PEVKIT_ARCHITECTURE_OTHER, false, &tracker));
    assert_ok(site_table_init(&sites, false, false));
    assert_ok(profile_builder_create(profile, tracker, &sites, &builder));
    assert_ok(profile_add_event(profile, "wall", true, &event));

    const struct thread_identity thread = {.pid = 5, .tid = 5};
    const struct stack_frame frames[3] = {0};
    for (size_t i = 0; i < 3000; i++) {
        const struct sample_stack stack = {.frames = frames, .count = 1 + i % 3};
        assert_ok(profile_builder_add_stack(builder, event, &thread, &stack, (struct tally){1, 7}));
        if (i % 100 == 99)
            assert_ok(profile_builder_flush(builder));
    }
    profile_builder_destroy(builder);
    site_table_deinit(&sites);

    assert_int_equal(profile->nodes.count, 3);
    assert_int_equal(profile->entries.count, 3);
    assert_int_equal(profile->entries.items[2].tally.weight, 7000);
    assert_int_equal(profile->events.items[event].kept.samples, 3000);
    assert_string_equal(profile->threads.items[0].name, ":5");
}

TEST_MAIN(CASE(memory_follows_distinct_stacks_across_flushes))
