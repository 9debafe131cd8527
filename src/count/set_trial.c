/*
 * Grouping, and the trial that an event gets when it is added: one disabled open, in the group
 * that it will join, so that a refusal names the call that caused it.
 */
#include "count/set.h"

enum counter_class set_counter_class(const struct pevkit_set *set, size_t counter)
{
    const struct event_spec *spec = &set->counters.items[counter]->placed.spec;
    const struct perf_event_attr *attr = &spec->attr;
    bool leads =
        counter + 1 < set->counters.count && set->counters.items[counter + 1]->in_typed_group;
    if (leads || set->counters.items[counter]->in_typed_group || attr->pinned || attr->exclusive ||
        spec->cpus)
        return CLASS_ALONE;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->sample_period ? CLASS_PROBE : CLASS_SOFTWARE;
    if (attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
        spec->probe_path)
        return CLASS_PROBE;
    return set->options.one_group && is_core_event(attr) ? CLASS_HARDWARE : CLASS_ALONE;
}

static struct pevkit_error *choose_place(const struct target *target, const struct event_spec *spec,
                                         struct event_place *place)
{
    *place = (struct event_place){.pid = -1, .cpu = -1, .group_fd = -1};
    if (target->kind != TARGET_CPUS) {
        const struct task_ids *tasks = target->tids.list.count ? &target->tids : &target->pids;
        place->pid = tasks->list.items[0];
        return NULL;
    }
    AUTO(cpu_list) struct cpu_list pmu_cpus = {0};
    if (spec->cpus)
        TRY(cpu_list_parse(spec->cpus, &pmu_cpus));
    place->cpu = pmu_cpus.list.count ? pmu_cpus.list.items[0] : target->cpus.list.items[0];
    return NULL;
}

/* The first counter before this one in its group that has a trial open, or NULL. */
static const struct set_counter *leader_of(const struct pevkit_set *set, size_t index)
{
    const struct set_counter *leader = NULL;
    for (size_t i = index; set->counters.items[i]->in_typed_group;)
        if (set->counters.items[--i]->trial_fd >= 0)
            leader = set->counters.items[i];
    if (set_counter_class(set, index) == CLASS_HARDWARE)
        for (size_t i = 0; i < index && !leader; i++)
            if (set_counter_class(set, i) == CLASS_HARDWARE &&
                set->counters.items[i]->trial_fd >= 0)
                leader = set->counters.items[i];
    return leader;
}

/* The refusal that try_counter() has an answer to, or 0. */
static int handled_errno(const struct pevkit_set *set, const struct perf_event_attr *attr)
{
    if (scheduler_count_of(attr))
        return attr->exclude_kernel ? 0 : EACCES;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return is_generic && set->options.keep_unsupported ? ENOENT : 0;
}

static struct pevkit_error *open_trial(struct pevkit_set *set, size_t index)
{
    struct set_counter *counter = set->counters.items[index];
    struct event_spec *spec = &counter->placed.spec;
    struct event_place place;
    TRY(choose_place(set_target(set), spec, &place));
    const struct set_counter *leader = leader_of(set, index);
    struct event_role role = {.leader = leader ? &leader->placed.spec.attr : NULL,
                              .is_trial = true,
                              .handled_errno = handled_errno(set, &spec->attr)};
    place.group_fd = leader ? leader->trial_fd : -1;
    spec->attr.disabled = place.group_fd < 0;
    spec->attr.inherit = spec->attr.enable_on_exec = 0;
    struct pevkit_error *error =
        event_open_as(spec, &place, role, &set->notices, &counter->trial_fd);
    /* One thread may have exited while the others run on. */
    if (error && pevkit_error_errno(error) == ESRCH && error_discard(error)) {
        place.pid = 0;
        return event_open_as(spec, &place, role, &set->notices, &counter->trial_fd);
    }
    return error;
}

static struct pevkit_error *try_counter(struct pevkit_set *set, size_t index)
{
    struct set_counter *counter = set->counters.items[index];
    struct event_spec *spec = &counter->placed.spec;
    AUTO(pevkit_error) struct pevkit_error *error = open_trial(set, index);
    if (!error)
        return NULL;
    bool is_absent =
        pevkit_error_kind(error) == PEVKIT_ERROR_UNSUPPORTED ||
        (pevkit_error_errno(error) == ENOENT && handled_errno(set, &spec->attr) == ENOENT);
    counter->unsupported = set->options.keep_unsupported && is_absent;
    if (counter->unsupported)
        return NULL;
    if (pevkit_error_errno(error) != EACCES || !scheduler_count_of(&spec->attr))
        return TAKE(error);
    /* The kernel's event then supplies only the times. */
    counter->stand_in = scheduler_count_of(&spec->attr);
    spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
    return open_trial(set, index);
}

struct pevkit_error *set_try_counters(struct pevkit_set *set, size_t first)
{
    /* Only the whole group shows whether one more hardware event fits. */
    for (size_t i = 0; i < first; i++) {
        const struct set_counter *earlier = set->counters.items[i];
        if (earlier->trial_fd < 0 && !earlier->unsupported &&
            set_counter_class(set, i) == CLASS_HARDWARE)
            TRY(open_trial(set, i));
    }
    for (size_t i = first; i < set->counters.count; i++)
        TRY(try_counter(set, i));
    return NULL;
}
