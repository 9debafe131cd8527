#include "event/open.h"
#include "support/shell.h"

TEST(first_events_open)
{
    skip_unless_root();
    AUTO(event_specs) struct event_specs specs = {0};
    AUTO(pevkit_notices) struct pevkit_notices notices = {0};
    assert_ok(event_parse("{cs,faults}:u,sched:sched_wak*,mem:0x1000/8:w", &specs));
    assert_true(specs.list.count > 5);
    for (size_t i = 0; i < 3; i++) {
        AUTO_CLOSE int fd = -1;
        assert_ok(
            event_open(&specs.list.items[i], &(struct event_place){0, -1, -1, 0}, &notices, &fd));
    }
}

TEST_MAIN(CASE(first_events_open))
