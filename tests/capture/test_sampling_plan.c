#include "capture/sampling_plan.h"
#include "support/test.h"

static struct sampling_plan fitted(uint64_t frequency, size_t ring_bytes, size_t *notice_count)
{
    AUTO(pevkit_notices) struct pevkit_notices notices = {0};
    struct sampling_plan plan = {.frequency = frequency};
    assert_ok(sampling_plan_fit(&plan, ring_bytes, 1, &notices));
    *notice_count = notices.list.count;
    return plan;
}

TEST(default_limits_need_no_reduction)
{
    size_t notices;
    struct sampling_plan plan = fitted(0, 512 << 10, &notices);
    assert_int_equal(plan.frequency, 999);
    assert_int_equal(plan.stack_bytes, 32 << 10);
    assert_int_equal(notices, 0);
    assert_int_equal(fitted(4000, 1 << 20, &notices).stack_bytes, 32 << 10);
    assert_true(fitted(0, 4 << 20, &notices).stack_bytes > 32 << 10);
}

TEST(a_small_ring_lowers_the_copy_and_then_the_rate)
{
    size_t notices;
    assert_int_equal(fitted(4000, 512 << 10, &notices).stack_bytes, 16 << 10);
    assert_int_equal(notices, 1);
    assert_int_equal(fitted(0, 32 << 10, &notices).frequency, 500);
    assert_int_equal(notices, 2);
    assert_int_equal(fitted(4000, 32 << 10, &notices).frequency, 4000);
}

TEST(a_ring_that_holds_no_sample_is_refused)
{
    AUTO(pevkit_notices) struct pevkit_notices notices = {0};
    struct sampling_plan plan = {.stack_bytes = 32 << 10};
    assert_fails(sampling_plan_fit(&plan, 16 << 10, 1, &notices), PEVKIT_ERROR_USAGE, "too small");
}

TEST_MAIN(CASE(default_limits_need_no_reduction),
          CASE(a_small_ring_lowers_the_copy_and_then_the_rate),
          CASE(a_ring_that_holds_no_sample_is_refused))
