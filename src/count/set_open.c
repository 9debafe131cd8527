/* Opening a set's groups on its target. */
#include "base/hash_map.h"
#include "count/set.h"

enum {
    LARGEST_AUTOMATIC_GROUP = 1024 /* a group's read must fit in 16 KB */
};

/* The counters in the order of opening, with each group's members after its leader. */
struct open_order {
    VECTOR(struct placed_event *) list;
};

static void open_order_deinit(struct open_order *order)
{
    vector_deinit(&order->list);
}

DEFINE_AUTO_VALUE(open_order)

static struct set_counter *counter_at(const struct open_order *order, size_t index)
{
    _Static_assert(offsetof(struct set_counter, placed) == 0, "one pointer serves for both");
    return (struct set_counter *)order->list.items[index];
}

static bool measures_caller_alone(const struct target *target)
{
    return target->pids.list.count == 0 && target->tids.list.count == 1 && !target->cpus_given &&
           target->tids.list.items[0] == gettid() &&
           (target->kind == TARGET_ATTACHED || !target->inherit);
}

static struct pevkit_error *append(struct open_order *order, struct set_counter *counter,
                                   bool is_member)
{
    counter->placed.spec.group_member = is_member;
    return vector_push(&order->list, &counter->placed);
}

static struct pevkit_error *order_counters(struct pevkit_set *set, struct open_order *order)
{
    for (enum counter_class class = CLASS_SOFTWARE; class <= CLASS_ALONE; class ++) {
        size_t group_size = 0;
        for (size_t i = 0; i < set->counters.count; i++) {
            struct set_counter *counter = set->counters.items[i];
            if (set_counter_class(set, i) != class)
                continue;
            if (class == CLASS_ALONE ? !counter->in_typed_group
                                     : group_size == LARGEST_AUTOMATIC_GROUP)
                group_size = 0;
            if (!counter->unsupported)
                TRY(append(order, counter, group_size++ > 0));
        }
    }
    return NULL;
}

static enum scaling scaling_of(const struct target *target, const struct set_counter *counter,
                               bool summed, bool never_waits)
{
    const struct event_spec *spec = &counter->placed.spec;
    /* The kernel's two times for a cgroup can jump apart, even for an event that never waits. */
    if (target->kind == TARGET_CPUS)
        return target->cgroup_fd >= 0 && never_waits ? SCALE_NEVER : SCALE_BY_TIME;
    if (target->cpus_given && counter->stand_in == SCHEDULER_MIGRATIONS)
        return SCALE_UNKNOWN_COUNT;
    if (spec->one_core_type)
        return summed ? SCALE_BEYOND_SLACK : SCALE_NEVER;
    if (target->cpus_given)
        return is_core_event(&spec->attr) ? SCALE_BEYOND_SLACK : SCALE_NEVER;
    return SCALE_BY_TIME;
}

static struct pevkit_error *choose_scaling(struct pevkit_set *set, struct open_order *order)
{
    vector_for_each(event, &set->events)
        event->scaling = SCALE_UNSUPPORTED;
    bool needs_reference = false;
    vector_for_each(slot, &set->counters) {
        const struct set_counter *counter = *slot;
        enum scaling *scaling = &set->events.items[counter->event].scaling;
        if (!counter->unsupported)
            *scaling = scaling_of(set_target(set), counter, *scaling != SCALE_UNSUPPORTED,
                                  set_counter_class(set, (size_t)(slot - set->counters.items)) <=
                                      CLASS_PROBE);
        needs_reference |= *scaling == SCALE_BEYOND_SLACK;
    }
    if (!needs_reference)
        return NULL;
    set->reference = (struct set_counter){.placed.spec = placement_dummy_spec(), .event = SIZE_MAX};
    return append(order, &set->reference, false);
}

static struct pevkit_error *place(struct pevkit_set *set, const struct open_order *order,
                                  bool from_exec)
{
    bool caller_alone = measures_caller_alone(set_target(set));
    vector_for_each(placed, &order->list) {
        struct event_spec *spec = &(*placed)->spec;
        spec->attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        spec->attr.disabled = !spec->group_member;
        spec->attr.enable_on_exec = from_exec && !spec->group_member;
        user_reads_request(&spec->attr, caller_alone);
    }
    /* A trial holds a debug register. The others stay, since the last close of a kind is slow. */
    vector_for_each(counter, &set->counters)
        if ((*counter)->placed.spec.attr.type == PERF_TYPE_BREAKPOINT)
            close_and_forget(&(*counter)->trial_fd);
    if (order->list.count)
        TRY(placement_open(&(struct placement){.target = set_target(set),
                                               .events = order->list.items,
                                               .event_count = order->list.count,
                                               .notices = &set->notices}));
    vector_for_each(counter, &set->counters)
        close_and_forget(&(*counter)->trial_fd);
    set->owner->measured_thread = caller_alone ? thread_identity() : NULL;
    return NULL;
}

static struct pevkit_error *list_cpu_parts(struct pevkit_set *set, struct hash_map *parts)
{
    vector_for_each(cpu, &set_target(set)->cpus.list) {
        TRY(hash_map_put(parts, (uint64_t)*cpu, set->parts.count));
        TRY(vector_push(&set->parts, (struct pevkit_set_part){.tid = -1, .cpu = *cpu}));
    }
    return NULL;
}

static struct pevkit_error *find_part(struct pevkit_set *set, struct hash_map *parts,
                                      const struct event_descriptor *descriptor, size_t *part)
{
    uint64_t key = (uint64_t)(descriptor->tid < 0 ? descriptor->cpu : descriptor->tid);
    const struct hash_entry *known = hash_map_find(parts, key);
    *part = known ? known->value : set->parts.count;
    if (known)
        return NULL;
    TRY(hash_map_put(parts, key, *part));
    return vector_push(&set->parts, (struct pevkit_set_part){.tid = descriptor->tid, .cpu = -1});
}

static void add_member(struct open_group *group, struct set_counter *counter, int fd)
{
    const struct perf_event_attr *attr = &counter->placed.spec.attr;
    group->members[group->member_count++] =
        (struct group_member){.counter = counter, .event = counter->event, .fd = fd};
    group->free_running &= attr->type == PERF_TYPE_SOFTWARE && !attr->sample_period;
    group->has_stand_in |= counter->stand_in != SCHEDULER_NONE;
    group->has_overflow |= attr->sample_period != 0;
    group->enabled |= attr->enable_on_exec;
    group->moves_while_stopped = group->free_running || group->has_stand_in || group->enabled;
}

/* Makes a group for each of the leader's descriptors. A member may lack some of them. */
static struct pevkit_error *add_groups(struct pevkit_set *set, const struct open_order *order,
                                       size_t leader, size_t size, struct hash_map *parts)
{
    AUTO_FREE size_t *used = calloc(size, sizeof *used);
    TRY_ALLOC(used);
    vector_for_each(place, &order->list.items[leader]->descriptors) {
        struct open_group group = {.fd = place->fd, .place = place, .free_running = true};
        size_t read_size = (WORD_VALUES + size) * sizeof(uint64_t);
        TRY_ALLOC(group.last = arena_allocate(&set->open_memory, read_size));
        TRY_ALLOC(group.mark = arena_allocate(&set->open_memory, read_size));
        TRY_ALLOC(group.members = arena_allocate(&set->open_memory, size * sizeof *group.members));
        TRY(find_part(set, parts, place, &group.part));
        for (size_t i = 0; i < size; i++) {
            struct set_counter *counter = counter_at(order, leader + i);
            if (used[i] == counter->placed.descriptors.count)
                continue;
            const struct event_descriptor *next = &counter->placed.descriptors.items[used[i]];
            if (next->tid == place->tid && next->cpu == place->cpu)
                add_member(&group, counter, counter->placed.descriptors.items[used[i]++].fd);
        }
        TRY(vector_push(&set->groups, group));
    }
    return NULL;
}

static struct pevkit_error *build_groups(struct pevkit_set *set, const struct open_order *order)
{
    AUTO(hash_map) struct hash_map parts = {0};
    if (set_target(set)->kind == TARGET_CPUS)
        TRY(list_cpu_parts(set, &parts));
    for (size_t leader = 0, end; leader < order->list.count; leader = end) {
        for (end = leader + 1;
             end < order->list.count && order->list.items[end]->spec.group_member;)
            end++;
        TRY(add_groups(set, order, leader, end - leader, &parts));
    }
    return NULL;
}

static bool is_plain(const struct pevkit_set *set)
{
    if (set->groups.count != 1 || set->groups.items[0].member_count != set->events.count)
        return false;
    for (size_t i = 0; i < set->events.count; i++)
        if (set->groups.items[0].members[i].event != i)
            return false;
    return true;
}

static struct pevkit_error *route_overflows(struct pevkit_set *set, const struct open_group *group)
{
    for (size_t i = 0; i < group->member_count; i++) {
        const struct group_member *member = &group->members[i];
        struct overflow_request request = set->events.items[member->event].overflow;
        if (request.callback)
            TRY(overflow_route(member->fd, request, set, member->event,
                               set->owner->measured_thread != NULL));
    }
    return NULL;
}

static struct pevkit_error *open_all(struct pevkit_set *set, bool from_exec)
{
    AUTO(open_order) struct open_order order = {0};
    TRY(order_counters(set, &order));
    TRY(choose_scaling(set, &order));
    TRY(place(set, &order, from_exec));
    TRY(build_groups(set, &order));
    set->is_plain = is_plain(set);
    TRY_ALLOC(set->scratch =
                  arena_allocate(&set->open_memory, set->events.count * sizeof *set->scratch));
    /* Only records tell whether the kernel drops the events at the exec. */
    bool needs_records =
        set->groups.count && set->session && session_command_gains_privilege(set->session);
    vector_for_each(group, &set->groups) {
        if (group->has_overflow)
            TRY(route_overflows(set, group));
        needs_records |= group->has_stand_in;
    }
    if (needs_records)
        TRY(scheduler_counts_create(set->session, set->parts.items, set->parts.count, from_exec,
                                    &set->scheduler));
    set->may_have_gaps = needs_records || set_target(set)->kind == TARGET_CPUS;
    return user_reads_map(set);
}

struct pevkit_error *set_open(struct pevkit_set *set, bool from_exec)
{
    TRY(set_check_process(set));
    if (set->is_open)
        return NULL;
    if (set->events.count == 0)
        return error_new(PEVKIT_ERROR_USAGE, "the event set is empty");
    struct pevkit_error *error = open_all(set, from_exec);
    set_describe_events(set);
    if (error)
        set_close(set);
    set->is_open = !error;
    return error;
}

struct pevkit_error *pevkit_set_open(struct pevkit_set *set)
{
    return set_open(set, false);
}

void set_close(struct pevkit_set *set)
{
    overflow_forget(set);
    /* A forked child has neither the mappings nor the thread that drains the switch records. */
    if (set->owner->in_this_process) {
        user_reads_unmap(set);
        scheduler_counts_destroy(set->scheduler);
    }
    set->owner->measured_thread = set->owner->direct_thread = NULL;
    set->scheduler = NULL;
    set->direct = NULL;
    set->is_open = set->is_plain = set->may_have_gaps = false;
    vector_for_each(counter, &set->counters)
        placed_event_close(&(*counter)->placed);
    placed_event_close(&set->reference.placed);
    vector_deinit(&set->groups);
    vector_deinit(&set->parts);
    arena_deinit(&set->open_memory);
}
