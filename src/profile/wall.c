#include "base/text.h"
#include "profile/model.h"

bool wall_node_is(const struct pevkit_profile *profile, uint32_t node, const char *frame_name)
{
    if (node == NO_ID)
        return false;
    const struct profile_function *function =
        &profile->functions.items[profile_node_frame(profile, node)->function];
    return function->kind == FUNCTION_SYNTHETIC && text_equal(function->name, frame_name);
}

enum schedule_state wall_node_state(const struct pevkit_profile *profile, uint32_t node)
{
    if (wall_node_is(profile, node, BLOCKED_FRAME_NAME))
        return SCHEDULE_BLOCKED;
    if (wall_node_is(profile, node, RUNNABLE_FRAME_NAME))
        return SCHEDULE_RUNNABLE;
    return wall_node_is(profile, node, UNACCOUNTED_FRAME_NAME) ? SCHEDULE_UNKNOWN
                                                               : SCHEDULE_RUNNING;
}
