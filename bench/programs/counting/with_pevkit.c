#include "contender.h"
#include <pevkit.h>
#include <stdlib.h>

#define SOFTWARE_EVENTS "task-clock:u,page-faults:u,minor-faults:u,major-faults:u"

static struct pevkit_set *set;
static uint64_t values[4];

static void check(struct pevkit_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", pevkit_error_message(error));
        exit(1);
    }
}

void contender_start(bool hardware)
{
    check(pevkit_set_create(NULL, &set));
    check(pevkit_set_add(set, hardware ? "instructions:u" : SOFTWARE_EVENTS));
    check(pevkit_set_start(set));
}

uint64_t contender_read(void)
{
    check(pevkit_set_read_values(set, values));
    return values[0];
}

void contender_stop_and_start(void)
{
    struct pevkit_reading readings[4];
    check(pevkit_set_stop(set, readings));
    check(pevkit_set_start(set));
}

void contender_region(void)
{
    static bool configured;
    if (!configured)
        check(pevkit_regions_configure(SOFTWARE_EVENTS));
    configured = true;
    check(pevkit_region_begin("region"));
    check(pevkit_region_end("region"));
}
