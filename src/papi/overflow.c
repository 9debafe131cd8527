/* Calls at every so many events: from the event's own overflow, or polled on a timer's. */
#include "papi/eventset.h"

enum {
    VECTOR_BITS = 64 /* bit N of an overflow vector is the set's Nth event */
};

static long long bit_of(size_t index)
{
    return (long long)(1ULL << index);
}

/* Returns the member's bit if the handler is to hear of it. */
static long long fire(const struct eventset *set, size_t index, uintptr_t address,
                      long long periods)
{
    struct histogram *histogram = set->members.items[index].trigger.histogram;
    if (histogram)
        histogram_add(histogram, address, periods);
    return histogram ? 0 : bit_of(index);
}

static void call_handler(const struct eventset *set, const struct pevkit_overflow *overflow,
                         long long vector)
{
    if (vector)
        set->handler(set->handle, (void *)overflow->address, vector, overflow->context);
}

static void on_overflow(const struct pevkit_overflow *overflow)
{
    const struct eventset *set = overflow->argument;
    for (size_t i = 0; set->is_running && i < set->members.count; i++) {
        const struct member *member = &set->members.items[i];
        if (member->trigger.threshold && member->counters[0] == overflow->index) {
            call_handler(set, overflow, fire(set, i, overflow->address, 1));
            return;
        }
    }
}

static void on_poll(const struct pevkit_overflow *overflow)
{
    const struct eventset *set = overflow->argument;
    long long values[MOST_COUNTERS];
    if (!set->is_running || PAPI_read(set->handle, values) != PAPI_OK)
        return;
    long long vector = 0;
    for (size_t i = 0; i < set->members.count; i++) {
        struct trigger *trigger = &set->members.items[i].trigger;
        if (!trigger->threshold || values[i] < trigger->next_count)
            continue;
        long long periods = (values[i] - trigger->next_count) / trigger->threshold + 1;
        trigger->next_count += periods * trigger->threshold;
        vector |= fire(set, i, overflow->address, periods);
    }
    call_handler(set, overflow, vector);
}

static struct pevkit_error *create_poll_timer(struct eventset *set)
{
    struct pevkit_set_options options = {.size = sizeof options, .modes = PEVKIT_MODE_USER};
    TRY(pevkit_set_create(&options, &set->poll_timer));
    TRY(pevkit_set_add(set->poll_timer, "task-clock"));
    return pevkit_set_on_overflow(set->poll_timer, 0, (uint64_t)defaults.timer.ns, on_poll, set);
}

int triggers_build(struct eventset *set)
{
    vector_for_each(member, &set->members) {
        if (!member->trigger.threshold)
            continue;
        if (member->trigger.is_polled)
            return status_of(create_poll_timer(set));
        CHECK(status_of(pevkit_set_on_overflow(set->counters, member->counters[0],
                                               (uint64_t)member->trigger.threshold, on_overflow,
                                               set)));
    }
    return PAPI_OK;
}

static int check_trigger(const struct eventset *set, const struct member *member,
                         const struct trigger *trigger)
{
    REQUIRE(!set->settings.tid && set->settings.cpu == NO_CPU, PAPI_EINVAL);
    REQUIRE(member, PAPI_ENOEVNT);
    REQUIRE(trigger->threshold > 0 || (trigger->threshold == 0 && member->trigger.threshold),
            PAPI_EINVAL);
    if (!trigger->threshold)
        return PAPI_OK;
    REQUIRE(trigger->is_polled || !formula_is_derived(&member->formula), PAPI_EINVAL);
    REQUIRE(member - set->members.items < VECTOR_BITS, PAPI_ECNFLCT);
    vector_for_each(other, &set->members)
        if (other != member && other->trigger.threshold)
            REQUIRE(other->trigger.is_polled == trigger->is_polled, PAPI_ECNFLCT);
    return PAPI_OK;
}

int trigger_set(int handle, int code, struct trigger trigger, PAPI_overflow_handler_t handler)
{
    AUTO_FREE struct histogram *unused = trigger.histogram;
    struct eventset *set;
    CHECK(eventset_find(handle, NEED_STOPPED, &set));
    struct member *member = eventset_member(set, code);
    CHECK(check_trigger(set, member, &trigger));
    struct trigger earlier = member->trigger;
    member->trigger = trigger;
    eventset_unbuild(set);
    int status = eventset_build(set);
    /* Only the open shows whether the event can interrupt. */
    if (status == PAPI_OK && trigger.threshold)
        status = status_of(pevkit_set_open(set->counters));
    if (status != PAPI_OK) {
        member->trigger = earlier;
        eventset_unbuild(set);
        return status;
    }
    unused = earlier.histogram;
    if (handler && trigger.threshold)
        set->handler = handler;
    return PAPI_OK;
}

int PAPI_overflow(int EventSet, int EventCode, int threshold, int flags,
                  PAPI_overflow_handler_t handler)
{
    REQUIRE(handler || threshold == 0, PAPI_EINVAL);
    struct trigger trigger = {.threshold = threshold, .is_polled = flags & PAPI_OVERFLOW_FORCE_SW};
    return trigger_set(EventSet, EventCode, trigger, handler);
}

int PAPI_get_overflow_event_index(int Eventset, long long overflow_vector, int *array, int *number)
{
    REQUIRE(overflow_vector && array && number && *number > 0, PAPI_EINVAL);
    struct eventset *set;
    CHECK(eventset_find(Eventset, NEED_NOTHING, &set));
    REQUIRE(set->members.count, PAPI_EINVAL);
    int found = 0;
    for (size_t i = 0; i < MINIMUM(set->members.count, VECTOR_BITS) && found < *number; i++)
        if (overflow_vector & bit_of(i))
            array[found++] = (int)i;
    *number = found;
    return PAPI_OK;
}

/* PAPI's libsde looks these up, to report overflows of events that no set here can hold. */
void papi_sde_check_overflow_status(unsigned id, long long latest);
int papi_sde_set_timer_for_overflow(void);

void papi_sde_check_overflow_status(unsigned id, long long latest)
{
    (void)id, (void)latest;
}

int papi_sde_set_timer_for_overflow(void)
{
    return PAPI_ENOSUPP;
}
