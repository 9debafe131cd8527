#include "count/reading.h"

#include "base/clock.h"

static bool ran_throughout(const struct pevkit_reading *reading, enum scaling scaling)
{
    uint64_t slack =
        scaling == SCALE_BEYOND_SLACK ? reading->enabled_ns / 1000 + 20 * NS_PER_US : 0;
    return scaling == SCALE_NEVER || reading->running_ns + slack >= reading->enabled_ns;
}

void reading_settle_unusual(struct pevkit_reading *reading, enum scaling scaling)
{
    bool never_ran = reading->running_ns == 0 && reading->raw == 0;
    if (scaling == SCALE_UNSUPPORTED || scaling == SCALE_UNKNOWN_COUNT || never_ran) {
        reading->state = scaling == SCALE_UNSUPPORTED ? PEVKIT_UNSUPPORTED : PEVKIT_NOT_COUNTED;
        reading->value = reading->raw = reading->running_ns = 0;
    } else if (reading->running_ns && !ran_throughout(reading, scaling)) {
        unsigned __int128 scaled =
            (unsigned __int128)reading->raw * reading->enabled_ns / reading->running_ns;
        reading->value = (uint64_t)MINIMUM(scaled, UINT64_MAX);
        reading->state = PEVKIT_SCALED;
    }
}

const char *pevkit_reading_state_name(enum pevkit_reading_state state)
{
    static const char *const names[] = {
        [PEVKIT_NOT_COUNTED] = "not counted",
        [PEVKIT_EXACT] = "exact",
        [PEVKIT_SCALED] = "scaled",
        [PEVKIT_UNSUPPORTED] = "unsupported",
    };
    return names[state];
}
