/* Event sets' handles and members. */
#include "papi/eventset.h"

/* A fixed table, so that a read finds its set without a lock. Unused pages cost nothing. */
struct eventset *_Atomic eventsets[MOST_EVENTSETS];
static int lowest_free;
static int end_of_used;

int PAPI_create_eventset(int *EventSet)
{
    CHECK(PAPI_register_thread());
    REQUIRE(EventSet && *EventSet == PAPI_NULL, PAPI_EINVAL);
    LOCK_UNTIL_RETURN();
    while (eventset_at(lowest_free))
        lowest_free++;
    struct eventset *set = lowest_free < MOST_EVENTSETS ? malloc(sizeof *set) : NULL;
    REQUIRE(set, PAPI_ENOMEM);
    *set = (struct eventset){.handle = lowest_free, .settings.cpu = NO_CPU};
    eventsets[set->handle] = set;
    end_of_used = MAXIMUM(end_of_used, set->handle + 1);
    *EventSet = set->handle;
    return PAPI_OK;
}

static void clean_up(struct eventset *set)
{
    eventset_unbuild(set);
    vector_for_each(member, &set->members)
        free(member->trigger.histogram);
    vector_deinit(&set->members);
    *set = (struct eventset){.handle = set->handle, .settings.cpu = NO_CPU};
}

static void destroy(struct eventset *set)
{
    clean_up(set);
    LOCK_UNTIL_RETURN();
    eventsets[set->handle] = NULL;
    lowest_free = MINIMUM(lowest_free, set->handle);
    free(set);
}

int PAPI_cleanup_eventset(int EventSet)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_STOPPED, &set));
    clean_up(set);
    return PAPI_OK;
}

int PAPI_destroy_eventset(int *EventSet)
{
    REQUIRE(EventSet, PAPI_EINVAL);
    struct eventset *set;
    CHECK(eventset_find(*EventSet, NEED_STOPPED, &set));
    REQUIRE(set->members.count == 0, PAPI_EINVAL);
    destroy(set);
    *EventSet = PAPI_NULL;
    return PAPI_OK;
}

void eventset_mark_stopped(struct eventset *set)
{
    set->is_running = false;
    if (set->starter)
        atomic_store_explicit(&TAKE(set->starter)->is_counting, false, memory_order_release);
}

void eventsets_after_fork(void)
{
    for (int handle = 0; handle < end_of_used; handle++) {
        struct eventset *set = eventsets[handle];
        if (!set)
            continue;
        eventset_mark_stopped(set);
        set->is_stale = true;
        set->has_counts = false;
        set->direct = NULL;
    }
}

void eventsets_shut_down(void)
{
    for (int handle = 0; handle < end_of_used; handle++)
        if (eventsets[handle])
            destroy(eventsets[handle]);
    end_of_used = 0;
}

static void assign_component(struct eventset *set)
{
    set->has_component = true;
    set->settings.domain = defaults.domain;
    set->settings.granularity = defaults.granularity;
}

int PAPI_assign_eventset_component(int EventSet, int cidx)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_NOTHING, &set));
    REQUIRE(cidx == COMPONENT_EVENTS && component_is_enabled(cidx), PAPI_ENOCMP);
    REQUIRE(!set->has_component, PAPI_EINVAL);
    assign_component(set);
    return PAPI_OK;
}

int PAPI_get_eventset_component(int EventSet)
{
    const struct eventset *set = eventset_at(EventSet);
    REQUIRE(set, PAPI_ENOEVST);
    return set->has_component ? COMPONENT_EVENTS : PAPI_ENOCMP;
}

struct member *eventset_member(const struct eventset *set, int code)
{
    vector_for_each(member, &set->members)
        if (member->code == code)
            return member;
    return NULL;
}

static int define_member(int code, struct member *member)
{
    REQUIRE(code & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK), PAPI_EINVAL);
    REQUIRE(component_is_enabled(COMPONENT_EVENTS), PAPI_ECMP_DISABLED);
    *member = (struct member){.code = code, .cpu.number = NO_CPU};
    if (IS_PRESET(code))
        return preset_formula(code, &member->formula);
    struct native_event event;
    REQUIRE(native_find(code, &event), PAPI_ENOEVNT);
    member->cpu = event.cpu;
    member->formula.terms[0] = (struct term){event.counter, 1};
    return PAPI_OK;
}

int PAPI_add_event(int EventSet, int Event)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_STOPPED, &set));
    struct member member;
    CHECK(define_member(Event, &member));
    REQUIRE(!eventset_member(set, Event), PAPI_ECNFLCT);
    REQUIRE(set->members.count < MOST_COUNTERS, PAPI_ECOUNT);
    /* A set has one target, which a first event's ":cpu=N" chooses. */
    if (set->members.count)
        REQUIRE(member.cpu.number == set->members.items[0].cpu.number &&
                    member.cpu.is_whole == set->members.items[0].cpu.is_whole,
                PAPI_ECNFLCT);
    else if (member.cpu.number != NO_CPU)
        eventset_unbuild(set);
    if (!set->has_component)
        assign_component(set);
    CHECK(status_of(vector_push(&set->members, member)));
    int status = set->counters && !set->is_stale ? eventset_build_last(set) : eventset_build(set);
    if (status != PAPI_OK)
        set->members.count--;
    return status;
}

int PAPI_remove_event(int EventSet, int EventCode)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_STOPPED, &set));
    struct member *member = eventset_member(set, EventCode);
    REQUIRE(member, PAPI_EINVAL);
    eventset_unbuild(set);
    free(member->trigger.histogram);
    memmove(member, member + 1, (size_t)(&vector_last(&set->members) - member) * sizeof *member);
    set->members.count--;
    return PAPI_OK;
}

int PAPI_add_named_event(int EventSet, const char *EventName)
{
    int code;
    CHECK(event_code(EventName, &code));
    return PAPI_add_event(EventSet, code);
}

int PAPI_remove_named_event(int EventSet, const char *EventName)
{
    int code;
    CHECK(event_code(EventName, &code));
    return PAPI_remove_event(EventSet, code);
}

/* After a failure that is not the first event's, returns how many were done. */
static int change_each(int (*change)(int, int), int handle, const int *codes, int count)
{
    REQUIRE(codes && count > 0, PAPI_EINVAL);
    for (int done = 0; done < count; done++) {
        int status = change(handle, codes[done]);
        if (status != PAPI_OK)
            return done ?: status;
    }
    return PAPI_OK;
}

int PAPI_add_events(int EventSet, int *Events, int number)
{
    return change_each(PAPI_add_event, EventSet, Events, number);
}

int PAPI_remove_events(int EventSet, int *Events, int number)
{
    return change_each(PAPI_remove_event, EventSet, Events, number);
}

int PAPI_num_events(int EventSet)
{
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_NOTHING, &set));
    return (int)set->members.count;
}

int PAPI_list_events(int EventSet, int *Events, int *number)
{
    REQUIRE(number && *number >= 0 && (Events || *number == 0), PAPI_EINVAL);
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_NOTHING, &set));
    for (size_t i = 0; i < MINIMUM((size_t)*number, set->members.count); i++)
        Events[i] = set->members.items[i].code;
    *number = (int)set->members.count;
    return PAPI_OK;
}

int PAPI_state(int EventSet, int *status)
{
    REQUIRE(status, PAPI_EINVAL);
    struct eventset *set;
    CHECK(eventset_find(EventSet, NEED_NOTHING, &set));
    *status = (set->is_running ? PAPI_RUNNING : PAPI_STOPPED) |
              (set->settings.multiplexes ? PAPI_MULTIPLEXING : 0) |
              (set->settings.tid ? PAPI_ATTACHED : 0) |
              (set->settings.cpu != NO_CPU ? PAPI_CPU_ATTACHED : 0);
    vector_for_each(member, &set->members)
        if (member->trigger.threshold)
            *status |= PAPI_OVERFLOWING | (member->trigger.histogram ? PAPI_PROFILING : 0);
    return PAPI_OK;
}
