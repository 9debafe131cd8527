/* A set's events and target. */
#include "count/set.h"

#include "base/sized_struct.h"
#include "event/rule.h"
#include "record/layout.h"
#include <stdatomic.h>
#include <sys/mman.h>

DEFINE_AUTO_POINTER(pevkit_session)

/* The last destroyed set's, for a program that makes a set for each measurement. */
static struct set_owner *_Atomic spare_owner;

static struct pevkit_error *take_owner_page(struct set_owner **owner)
{
    if ((*owner = atomic_exchange(&spare_owner, NULL)))
        return NULL;
    void *page =
        mmap(NULL, sizeof **owner, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY_ALLOC(page != MAP_FAILED);
    if (madvise(page, sizeof **owner, MADV_WIPEONFORK) != 0) {
        struct pevkit_error *error = error_system(errno, "cannot prepare an event set for forks");
        munmap(page, sizeof **owner);
        return error;
    }
    *owner = page;
    return NULL;
}

struct pevkit_error *pevkit_set_create(const struct pevkit_set_options *options,
                                       struct pevkit_set **set)
{
    AUTO(pevkit_set) struct pevkit_set *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->own_thread.cgroup_fd = -1;
    TRY(SIZED_STRUCT_COPY(&created->options, options));
    TRY(take_owner_page(&created->owner));
    *created->owner = (struct set_owner){.in_this_process = true};
    TRY(pevkit_set_detach(created));
    *set = TAKE(created);
    return NULL;
}

static void counter_destroy(struct set_counter *counter)
{
    close_and_forget(&counter->trial_fd);
    placed_event_deinit(&counter->placed);
    free(counter);
}

static void release_session(struct pevkit_set *set)
{
    if (set->owns_session)
        pevkit_session_destroy(set->session);
    set->session = NULL;
    set->owns_session = false;
}

void pevkit_set_destroy(struct pevkit_set *set)
{
    if (!set)
        return;
    if (set->owner) {
        set_close(set);
        struct set_owner *surplus = atomic_exchange(&spare_owner, set->owner);
        if (surplus)
            munmap(surplus, sizeof *surplus);
    }
    vector_for_each(counter, &set->counters)
        counter_destroy(*counter);
    vector_deinit(&set->counters);
    vector_deinit(&set->events);
    release_session(set);
    target_deinit(&set->own_thread);
    pevkit_notices_deinit(&set->notices);
    free(set);
}

struct pevkit_error *set_check_process(const struct pevkit_set *set)
{
    if (LIKELY(set->owner->in_this_process))
        return NULL;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_USAGE, "the event set belongs to the process that forked this one"),
        "Destroy it, and create another.");
}

static struct pevkit_error *begin_change(struct pevkit_set *set)
{
    TRY(set_check_process(set));
    if (set->running)
        return error_new(PEVKIT_ERROR_USAGE, "an event set must be stopped before it is changed");
    set_close(set);
    return NULL;
}

static struct pevkit_error *begin_event_change(struct pevkit_set *set, size_t index)
{
    if (index >= set->events.count)
        return error_new(PEVKIT_ERROR_USAGE, "there is no event %zu in a set of %zu", index,
                         set->events.count);
    return begin_change(set);
}

void set_describe_events(struct pevkit_set *set)
{
    for (size_t i = set->counters.count; i-- > 0;) {
        const struct set_counter *counter = set->counters.items[i];
        const struct event_spec *spec = &counter->placed.spec;
        set->events.items[counter->event].description = (struct pevkit_set_event){
            .name = spec->name,
            .attr = &spec->attr,
            .scale = spec->scale != 0 ? spec->scale : 1,
            .unit = spec->unit,
            .user_only = spec->attr.exclude_kernel && !spec->modes_given &&
                         !attr_is_clock(&spec->attr) && !counter->stand_in,
        };
    }
}

static void choose_modes(struct event_spec *spec, uint64_t modes)
{
    struct perf_event_attr *attr = &spec->attr;
    bool has_modes = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_BREAKPOINT
                         ? event_fires_in_user_mode(spec)
                         : is_core_event(attr);
    if (spec->modes_given || !has_modes)
        return;
    attr->exclude_user = !(modes & PEVKIT_MODE_USER);
    attr->exclude_kernel = !(modes & PEVKIT_MODE_KERNEL);
    attr->exclude_hv = !(modes & PEVKIT_MODE_HYPERVISOR);
    spec->modes_given = true;
}

static struct pevkit_error *take_spec(struct pevkit_set *set, struct event_spec *spec)
{
    if (set->options.modes)
        choose_modes(spec, set->options.modes);
    TRY(vector_reserve(&set->counters, set->counters.count + 1));
    if (!spec->summed_distance)
        TRY(vector_extend_to(&set->events, set->events.count + 1));
    struct set_counter *counter = malloc(sizeof *counter);
    TRY_ALLOC(counter);
    *counter = (struct set_counter){
        .placed.spec = *spec,
        .event = spec->summed_distance
                     ? set->counters.items[set->counters.count - spec->summed_distance]->event
                     : set->events.count - 1,
        .in_typed_group = spec->group_member,
        .trial_fd = -1,
    };
    *spec = (struct event_spec){0};
    return vector_push(&set->counters, counter);
}

static struct pevkit_error *add_specs(struct pevkit_set *set, struct event_spec *specs,
                                      size_t count)
{
    TRY(begin_change(set));
    size_t earlier_counters = set->counters.count;
    size_t earlier_events = set->events.count;
    struct pevkit_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = take_spec(set, &specs[i]);
    if (!error)
        error = set_try_counters(set, earlier_counters);
    if (error) {
        while (set->counters.count > earlier_counters)
            counter_destroy(set->counters.items[--set->counters.count]);
        set->events.count = earlier_events;
    }
    set_describe_events(set);
    return error;
}

struct pevkit_error *pevkit_set_add(struct pevkit_set *set, const char *names)
{
    AUTO(event_specs) struct event_specs specs = {0};
    TRY(event_parse(names, &specs));
    return add_specs(set, specs.list.items, specs.list.count);
}

struct pevkit_error *pevkit_set_add_attr(struct pevkit_set *set, const char *name,
                                         const struct perf_event_attr *attr)
{
    AUTO(event_spec) struct event_spec spec = {.name = strdup(name), .modes_given = true};
    TRY_ALLOC(spec.name);
    memcpy(&spec.attr, attr, MINIMUM(MAXIMUM(attr->size, PERF_ATTR_SIZE_VER0), sizeof spec.attr));
    spec.attr.size = sizeof spec.attr;
    return add_specs(set, &spec, 1);
}

struct pevkit_error *pevkit_set_remove(struct pevkit_set *set, size_t index)
{
    TRY(begin_event_change(set, index));
    size_t kept = 0;
    bool leader_removed = false;
    for (size_t i = 0; i < set->counters.count; i++) {
        struct set_counter *counter = set->counters.items[i];
        counter->in_typed_group &= !leader_removed;
        leader_removed = counter->event == index && !counter->in_typed_group;
        if (counter->event == index) {
            counter_destroy(counter);
            continue;
        }
        /* Its trial may have lost its leader. */
        close_and_forget(&counter->trial_fd);
        counter->event -= counter->event > index;
        set->counters.items[kept++] = counter;
    }
    set->counters.count = kept;
    memmove(&set->events.items[index], &set->events.items[index + 1],
            (--set->events.count - index) * sizeof *set->events.items);
    return NULL;
}

struct pevkit_error *
pevkit_set_on_overflow(struct pevkit_set *set, size_t index, uint64_t period,
                       void (*callback)(const struct pevkit_overflow *overflow), void *argument)
{
    if (period > INT64_MAX || (period && !callback))
        return error_new(PEVKIT_ERROR_USAGE,
                         "an overflow needs a callback and a period below 2^63");
    TRY(begin_event_change(set, index));
    vector_for_each(slot, &set->counters) {
        struct set_counter *counter = *slot;
        if (counter->event != index)
            continue;
        if (period && (counter->stand_in || counter->unsupported))
            return error_new(counter->stand_in ? PEVKIT_ERROR_PERMISSION : PEVKIT_ERROR_UNSUPPORTED,
                             "'%s' cannot overflow: the kernel does not count it for this user",
                             counter->placed.spec.name);
        counter->placed.spec.attr.freq = 0;
        counter->placed.spec.attr.sample_period = period;
    }
    set->events.items[index].overflow =
        (struct overflow_request){period ? callback : NULL, argument};
    return NULL;
}

struct pevkit_error *pevkit_set_attach_session(struct pevkit_set *set,
                                               struct pevkit_session *session)
{
    TRY(begin_change(set));
    release_session(set);
    set->session = session;
    vector_for_each(counter, &set->counters)
        close_and_forget(&(*counter)->trial_fd);
    return NULL;
}

struct pevkit_error *pevkit_set_attach(struct pevkit_set *set, const struct pevkit_target *target)
{
    struct pevkit_target given;
    TRY(SIZED_STRUCT_COPY(&given, target));
    if (target_has_command(&given))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "an event set cannot launch a command by itself"),
            "Create a session, and use pevkit_set_attach_session().");
    AUTO(pevkit_session) struct pevkit_session *session = NULL;
    TRY(pevkit_session_create(&given, &session));
    TRY(pevkit_set_attach_session(set, session));
    set->owns_session = TAKE(session) != NULL;
    return NULL;
}

struct pevkit_error *pevkit_set_detach(struct pevkit_set *set)
{
    TRY(pevkit_set_attach_session(set, NULL));
    target_deinit(&set->own_thread);
    return target_init_own_thread(&set->own_thread);
}

size_t pevkit_set_size(const struct pevkit_set *set)
{
    return set->events.count;
}

const struct pevkit_set_event *pevkit_set_event(const struct pevkit_set *set, size_t index)
{
    return index < set->events.count ? &set->events.items[index].description : NULL;
}

const struct pevkit_set_part *pevkit_set_part(const struct pevkit_set *set, size_t index)
{
    return index < set->parts.count ? &set->parts.items[index] : NULL;
}

bool pevkit_set_is_running(const struct pevkit_set *set)
{
    return set->running;
}

const struct pevkit_notices *pevkit_set_notices(const struct pevkit_set *set)
{
    return &set->notices;
}
