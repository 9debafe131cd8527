/* Several events with different scopes and lifetimes in one list, merged by time. */
#include "check/suite.h"

TEST(tracks_switches)
{
    assert_checks_pass("track.switch");
}

TEST_MAIN(CASE(tracks_switches))
