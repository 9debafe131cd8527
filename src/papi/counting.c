/* Starting, stopping and reading. */
#include "papi/eventset.h"

static long long value_of(const struct member *member, const uint64_t *counts)
{
    uint64_t sum = (uint64_t)member->written;
    for (size_t i = 0; member->formula.terms[i].name; i++)
        sum += (uint64_t)member->formula.terms[i].weight * counts[member->counters[i]];
    return (long long)sum;
}

/* Call it when the counters have gone back to zero. `written` is NULL for zeros. */
static void count_on_from(struct eventset *set, const long long *written)
{
    bool is_direct = set->has_counts && !written;
    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = &set->members.items[i];
        member->written = written ? written[i] : 0;
        member->trigger.next_count = member->written + member->trigger.threshold;
        is_direct &= !formula_is_derived(&member->formula);
    }
    set->direct = is_direct ? set->counters : NULL;
}

/* As in PAPI, the way to an overflow goes on from the last stop, or short runs would get none. */
static struct pevkit_error *start_counters(struct eventset *set)
{
    vector_for_each(member, &set->members) {
        if (UNLIKELY(member->trigger.threshold)) {
            TRY(pevkit_set_reset(set->counters));
            return pevkit_set_resume(set->counters);
        }
    }
    return pevkit_set_start(set->counters);
}

int PAPI_start(int EventSet)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_COMPONENT | NEED_STOPPED, &set));
    REQUIRE(set->members.count, PAPI_EINVAL);
    struct thread *starter = NULL;
    if (!set->settings.tid && set->settings.cpu == NO_CPU && !set->members.items[0].cpu.is_whole) {
        CHECK(thread_find(&starter));
        REQUIRE(!starter->is_counting, PAPI_EISRUN);
    }
    CHECK(eventset_build(set));
    if (UNLIKELY(!set->has_counts))
        CHECK(status_of(pevkit_set_open(set->counters)));
    set->has_counts = true;
    count_on_from(set, NULL);
    if (UNLIKELY(set->poll_timer))
        CHECK(status_of(pevkit_set_start(set->poll_timer)));
    /* The first overflow may come before the start returns. */
    set->is_running = true;
    if ((set->starter = starter))
        atomic_store_explicit(&starter->is_counting, true, memory_order_relaxed);
    struct pevkit_error *error = start_counters(set);
    if (UNLIKELY(error)) {
        eventset_mark_stopped(set);
        eventset_unbuild(set);
    }
    return status_of(error);
}

__attribute__((noinline)) static int read_through_formulas(int handle, long long *values)
{
    struct eventset *set;
    CHECK(eventset_find(handle, NEED_COMPONENT, &set));
    REQUIRE(values, PAPI_EINVAL);
    uint64_t counts[MOST_COUNTERS];
    if (set->has_counts)
        CHECK(status_of(pevkit_set_read_values(set->counters, counts)));
    for (size_t i = 0; i < set->members.count; i++) {
        const struct member *member = &set->members.items[i];
        values[i] = set->has_counts ? value_of(member, counts) : member->written;
    }
    return PAPI_OK;
}

int PAPI_read(int EventSet, long long *values)
{
    const struct eventset *set = eventset_at(EventSet);
    if (UNLIKELY(!set || !set->direct || !values))
        return read_through_formulas(EventSet, values);
    return status_of(pevkit_set_read_values(set->direct, (uint64_t *)values));
}

int PAPI_read_ts(int EventSet, long long *values, long long *cyc)
{
    REQUIRE(cyc, PAPI_EINVAL);
    CHECK(PAPI_read(EventSet, values));
    *cyc = PAPI_get_real_cyc();
    return PAPI_OK;
}

int PAPI_stop(int EventSet, long long *values)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_COMPONENT, &set));
    REQUIRE(set->is_running, PAPI_ENOTRUN);
    if (UNLIKELY(set->poll_timer))
        error_discard(pevkit_set_stop(set->poll_timer, NULL));
    struct pevkit_error *error = pevkit_set_stop(set->counters, NULL);
    eventset_mark_stopped(set);
    CHECK(status_of(error));
    return values ? PAPI_read(EventSet, values) : PAPI_OK;
}

static int reset_to(int handle, const long long *written)
{
    struct eventset *set;
    CHECK(eventset_find(handle, NEED_COMPONENT, &set));
    if (set->has_counts)
        CHECK(status_of(pevkit_set_reset(set->counters)));
    count_on_from(set, written);
    return PAPI_OK;
}

int PAPI_reset(int EventSet)
{
    return reset_to(EventSet, NULL);
}

int PAPI_write(int EventSet, long long *values)
{
    REQUIRE(values, PAPI_EINVAL);
    return reset_to(EventSet, values);
}

/* One reading serves as the end of this interval and the start of the next, so nothing is lost. */
static int take_counts(const struct eventset *set, uint64_t *counts)
{
    size_t size = pevkit_set_size(set->counters);
    struct pevkit_reading readings[size];
    memset(readings, 0, sizeof readings);
    CHECK(status_of(pevkit_set_accumulate(set->counters, readings)));
    for (size_t i = 0; i < size; i++) {
        REQUIRE(readings[i].state != PEVKIT_NOT_COUNTED || !readings[i].enabled_ns, PAPI_ECLOST);
        counts[i] = readings[i].value;
    }
    return PAPI_OK;
}

int PAPI_accum(int EventSet, long long *values)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_COMPONENT, &set));
    REQUIRE(values, PAPI_EINVAL);
    uint64_t counts[MOST_COUNTERS];
    if (set->has_counts)
        CHECK(take_counts(set, counts));
    for (size_t i = 0; i < set->members.count; i++) {
        const struct member *member = &set->members.items[i];
        long long value = set->has_counts ? value_of(member, counts) : member->written;
        /* Programs pass arrays that they never cleared, so the sum may wrap. */
        __builtin_add_overflow(values[i], value, &values[i]);
    }
    count_on_from(set, NULL);
    return PAPI_OK;
}
