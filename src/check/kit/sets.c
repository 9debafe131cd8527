#include "check/kit/sets.h"

#include "check/kit/verdict.h"

struct pevkit_set *new_set(void)
{
    struct pevkit_set *set;
    expect_ok(pevkit_set_create(NULL, &set));
    return set;
}

uint64_t sum_of_readings(const struct pevkit_set *set, const struct pevkit_reading *readings,
                         const char *name)
{
    uint64_t sum = 0;
    bool counted = false;
    for (size_t i = 0; i < pevkit_set_size(set); i++) {
        const char *whole_name = pevkit_set_event(set, i)->name;
        if (!memmem(whole_name, strlen(whole_name), name, strcspn(name, ":")) ||
            readings[i].running_ns == 0)
            continue;
        sum += readings[i].raw;
        counted = true;
    }
    if (!counted)
        fail("%s in an event set: expected a count, observed none", name);
    return sum;
}
