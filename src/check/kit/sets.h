/* The library's event sets, for the checks that go through them. */
#pragma once

#include <pevkit/count.h>

enum {
    MOST_READINGS = 16
};

struct pevkit_set *new_set(void);

/*
 * Sums the events whose names contain `name` up to its first colon, since a hybrid CPU may have
 * one for each kind of core. At least one of them must have counted.
 */
uint64_t sum_of_readings(const struct pevkit_set *set, const struct pevkit_reading *readings,
                         const char *name);
