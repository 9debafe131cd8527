#include "contender.h"
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const software_events[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                              "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS"};
static int set = PAPI_NULL;
static long long values[4];

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s\n", PAPI_strerror(result));
        exit(1);
    }
}

void contender_start(bool hardware)
{
    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    for (int i = 0; i < (hardware ? 1 : 4); i++)
        check(PAPI_add_named_event(set, hardware ? "PAPI_TOT_INS" : software_events[i]));
    check(PAPI_start(set));
}

uint64_t contender_read(void)
{
    check(PAPI_read(set, values));
    return (uint64_t)values[0];
}

void contender_stop_and_start(void)
{
    check(PAPI_stop(set, values));
    check(PAPI_start(set));
}

void contender_region(void)
{
    static bool configured;
    if (!configured) {
        char events[128];
        snprintf(events, sizeof events, "%s,%s,%s,%s", software_events[0], software_events[1],
                 software_events[2], software_events[3]);
        setenv("PAPI_EVENTS", events, 1);
    }
    configured = true;
    check(PAPI_hl_region_begin("region"));
    check(PAPI_hl_region_end("region"));
}
