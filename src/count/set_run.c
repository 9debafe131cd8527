/* Starting, stopping and reading a set. */
#include "count/set.h"
#include "kernel/perf_call.h"
#include "kernel/perf_control.h"
#include <sched.h>
#include <sys/ioctl.h>

static size_t word_count(const struct open_group *group)
{
    return WORD_VALUES + group->member_count;
}

static struct pevkit_error *group_failure(const struct open_group *group, const char *action)
{
    return error_system(errno, "cannot %s '%s'", action,
                        group->members[0].counter->placed.spec.name);
}

static struct pevkit_error *fill_stand_ins(struct pevkit_set *set, struct open_group *group)
{
    for (size_t i = 0; i < group->member_count; i++) {
        const struct set_counter *counter = group->members[i].counter;
        if (!counter->stand_in ||
            scheduler_counts_get(set->scheduler, group->part, counter->stand_in,
                                 &group->last[WORD_VALUES + i]))
            continue;
        set->events.items[counter->event].scaling = SCALE_UNKNOWN_COUNT;
        TRY(notices_add(&set->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "'%s' is not counted: it happens in kernel mode, which this user may not "
                        "measure, and the scheduler's own account is %s",
                        counter->placed.spec.name, set->session ? "incomplete" : "not available"));
    }
    return NULL;
}

static struct pevkit_error *retry_read(struct open_group *group, ssize_t result)
{
    /* While a thread starts or exits, its copy of the group is briefly incomplete. */
    for (int tries = 0; result == -ECHILD && tries < 100000; tries++) {
        sched_yield();
        result = perf_call_read(group->fd, group->last, word_count(group) * sizeof *group->last);
    }
    group->lost_its_counter |= result == 0;
    errno = (int)-result;
    return result < 0 ? group_failure(group, "read") : NULL;
}

ALWAYS_INLINE struct pevkit_error *sample_group(struct pevkit_set *set, struct open_group *group)
{
    group->read_in_user_space = group->has_pages && group->enabled &&
                                set->owner->measured_thread == thread_identity() &&
                                user_reads_sample(group);
    if (group->read_in_user_space)
        return NULL;
    ssize_t result =
        perf_call_read(group->fd, group->last, word_count(group) * sizeof *group->last);
    if (UNLIKELY(result <= 0))
        TRY(retry_read(group, result));
    return UNLIKELY(group->has_stand_in) ? fill_stand_ins(set, group) : NULL;
}

/* Withdraws the counts that the kernel has silently stopped. */
static struct pevkit_error *find_gaps(struct pevkit_set *set)
{
    vector_for_each(group, &set->groups) {
        if (!event_descriptor_is_stale(group->place))
            continue;
        group->lost_its_counter = true;
        TRY(notices_add(
            &set->notices, PEVKIT_NOTICE_INCOMPLETE,
            "CPU %d went offline, and was not counted after it came back; -A shows the other CPUs",
            group->place->cpu));
    }
    if (!set->scheduler)
        return NULL;
    TRY(scheduler_counts_update(set->scheduler));
    bool lost_command;
    TRY(scheduler_counts_gaps(set->scheduler, &set->notices, &lost_command));
    vector_for_each(event, &set->events)
        if (lost_command && event->scaling != SCALE_UNSUPPORTED)
            event->scaling = SCALE_UNKNOWN_COUNT;
    return NULL;
}

ALWAYS_INLINE struct pevkit_error *prepare_to_sample(struct pevkit_set *set)
{
    if (UNLIKELY(!set->owner->in_this_process))
        return set_check_process(set);
    return UNLIKELY(set->may_have_gaps) ? find_gaps(set) : NULL;
}

ALWAYS_INLINE struct pevkit_error *sample_groups(struct pevkit_set *set)
{
    TRY(prepare_to_sample(set));
    for (size_t i = 0; i < set->groups.count; i++)
        TRY(sample_group(set, &set->groups.items[i]));
    return NULL;
}

static void mark_now(struct open_group *group)
{
    memcpy(group->mark, group->last, word_count(group) * sizeof *group->mark);
}

/* Turns a mark into the count since it, or such a count into the mark that would give it now. */
static void flip_mark(struct open_group *group)
{
    for (size_t word = WORD_ENABLED; word < word_count(group); word++)
        group->mark[word] = group->last[word] - group->mark[word];
}

static struct pevkit_error *switch_group(struct open_group *group, bool enabled)
{
    /* A thread that is being created copies the old state, and only a second call finds it. */
    for (int pass = group->members[0].counter->placed.spec.attr.inherit; pass >= 0; pass--)
        if (!(enabled ? perf_control_enable : perf_control_disable)(group->fd))
            return group_failure(group, enabled ? "start" : "stop");
    group->enabled = enabled;
    return NULL;
}

static struct pevkit_error *restart_periods(const struct open_group *group)
{
    for (size_t i = 0; i < group->member_count; i++) {
        const struct group_member *member = &group->members[i];
        uint64_t period = member->counter->placed.spec.attr.sample_period;
        if (period && ioctl(member->fd, PERF_EVENT_IOC_PERIOD, &period) != 0)
            return group_failure(group, "restart the period of");
    }
    return NULL;
}

ALWAYS_INLINE struct pevkit_error *start_group(struct pevkit_set *set, struct open_group *group,
                                               bool from_zero)
{
    if (UNLIKELY(from_zero && group->has_overflow))
        TRY(restart_periods(group));
    if (UNLIKELY(from_zero && group->lost_its_counter)) {
        group->lost_its_counter = false;
        TRY(switch_group(group, true));
        TRY(sample_group(set, group));
    }
    if (group->moves_while_stopped) {
        flip_mark(group);
        TRY(sample_group(set, group));
        flip_mark(group);
    }
    if (from_zero)
        mark_now(group);
    return group->enabled ? NULL : switch_group(group, true);
}

static struct pevkit_error *start(struct pevkit_set *set, bool from_zero)
{
    if (UNLIKELY(!set->is_open))
        TRY(set_open(set, set_target(set)->kind == TARGET_COMMAND &&
                              !session_has_started(set->session)));
    TRY(prepare_to_sample(set));
    if (UNLIKELY(set->running))
        return error_new(PEVKIT_ERROR_USAGE, "the event set is running already");
    /* Hardware groups come last, so that they count the least of this work. */
    vector_for_each(group, &set->groups)
        TRY(start_group(set, group, from_zero));
    set->running = true;
    user_reads_update(set);
    return NULL;
}

struct pevkit_error *pevkit_set_start(struct pevkit_set *set)
{
    return start(set, true);
}

struct pevkit_error *pevkit_set_resume(struct pevkit_set *set)
{
    return start(set, false);
}

static inline uint64_t group_time(const struct open_group *group, size_t word)
{
    return time_since(group->last[word], group->mark[word]);
}

static inline uint64_t count_of_member(const struct open_group *group, size_t member)
{
    return group->last[WORD_VALUES + member] - group->mark[WORD_VALUES + member];
}

static void add_group(const struct pevkit_set *set, const struct open_group *group,
                      struct pevkit_reading *readings)
{
    uint64_t enabled = group_time(group, WORD_ENABLED);
    uint64_t running = group_time(group, WORD_RUNNING);
    if (group->members[0].event == SIZE_MAX) {
        for (size_t i = 0; i < set->events.count; i++)
            if (set->events.items[i].scaling == SCALE_BEYOND_SLACK)
                readings[i].enabled_ns += running;
        return;
    }
    for (size_t i = 0; i < group->member_count; i++) {
        struct pevkit_reading *reading = &readings[group->members[i].event];
        enum scaling scaling = set->events.items[group->members[i].event].scaling;
        reading->raw += count_of_member(group, i);
        reading->running_ns += running;
        if (scaling != SCALE_BEYOND_SLACK)
            reading->enabled_ns += scaling == SCALE_NEVER ? running : enabled;
        reading->user_space = group->read_in_user_space;
    }
}

/* Part of its count is missing for a time that nothing tells us. */
static void withdraw_group(const struct open_group *group, struct pevkit_reading *readings)
{
    for (size_t i = 0; i < group->member_count; i++) {
        struct pevkit_reading *reading = &readings[group->members[i].event];
        reading->enabled_ns = MAXIMUM(reading->enabled_ns, 1);
        reading_settle(reading, SCALE_UNKNOWN_COUNT);
    }
}

/* Adds the counts as last sampled. With `by_part`, there is a row of readings for each part. */
static void add_counts(const struct pevkit_set *set, struct pevkit_reading *readings, bool by_part)
{
    size_t row_length = by_part ? set->events.count : 0;
    vector_for_each(group, &set->groups)
        add_group(set, group, readings + group->part * row_length);
    for (size_t row = 0; row < (by_part ? set->parts.count : 1) && set->is_open; row++)
        for (size_t i = 0; i < set->events.count; i++)
            reading_settle(&readings[row * row_length + i], set->events.items[i].scaling);
    vector_for_each(group, &set->groups)
        if (group->lost_its_counter)
            withdraw_group(group, readings + group->part * row_length);
}

ALWAYS_INLINE void give_counts(const struct pevkit_set *set, struct pevkit_reading *readings)
{
    const struct open_group *group = set->groups.items;
    if (!set->is_plain || group->lost_its_counter) {
        memset(readings, 0, set->events.count * sizeof *readings);
        add_counts(set, readings, false);
        return;
    }
    uint64_t enabled = group_time(group, WORD_ENABLED);
    uint64_t running = group_time(group, WORD_RUNNING);
    for (size_t i = 0; i < group->member_count; i++) {
        readings[i].raw = count_of_member(group, i);
        readings[i].enabled_ns = enabled;
        readings[i].running_ns = running;
        readings[i].user_space = group->read_in_user_space;
        reading_settle(&readings[i], set->events.items[i].scaling);
    }
}

struct pevkit_error *pevkit_set_stop(struct pevkit_set *set, struct pevkit_reading *readings)
{
    TRY(set_check_process(set));
    if (UNLIKELY(!set->running))
        return error_new(PEVKIT_ERROR_USAGE, "the event set is not running");
    for (size_t i = set->groups.count; i-- > 0;) {
        struct open_group *group = &set->groups.items[i];
        if (group->free_running)
            continue;
        /* Disabling would hide that a pinned group has lost its counter. */
        if (UNLIKELY(group->members[0].counter->placed.spec.attr.pinned))
            TRY(sample_group(set, group));
        TRY(switch_group(group, false));
    }
    set->running = false;
    user_reads_update(set);
    TRY(sample_groups(set));
    if (readings)
        give_counts(set, readings);
    return NULL;
}

struct pevkit_error *pevkit_set_read(struct pevkit_set *set, struct pevkit_reading *readings)
{
    if (LIKELY(set->running))
        TRY(sample_groups(set));
    give_counts(set, readings);
    return NULL;
}

struct pevkit_error *set_read_values_slowly(struct pevkit_set *set, uint64_t *values)
{
    if (UNLIKELY(!set->is_open))
        return error_new(PEVKIT_ERROR_USAGE, "the event set has not been started");
    if (LIKELY(set->running))
        TRY(sample_groups(set));
    const struct open_group *group = set->groups.items;
    if (LIKELY(set->is_plain && !group->has_stand_in && !group->lost_its_counter &&
               group_time(group, WORD_ENABLED) == group_time(group, WORD_RUNNING))) {
        for (size_t i = 0; i < group->member_count; i++)
            values[i] = count_of_member(group, i);
        return NULL;
    }
    give_counts(set, set->scratch);
    for (size_t i = 0; i < set->events.count; i++) {
        const struct pevkit_reading *reading = &set->scratch[i];
        const char *name = set->events.items[i].description.name;
        if (UNLIKELY(reading->state == PEVKIT_UNSUPPORTED))
            return error_new(PEVKIT_ERROR_UNSUPPORTED, "this machine lacks '%s'", name);
        if (UNLIKELY(reading->state == PEVKIT_NOT_COUNTED && reading->enabled_ns))
            return error_new(PEVKIT_ERROR_LIMIT, "'%s' was not counted while its target ran", name);
        values[i] = reading->value;
    }
    return NULL;
}

static struct pevkit_error *accumulate(struct pevkit_set *set, struct pevkit_reading *totals,
                                       bool by_part)
{
    if (set->running)
        TRY(sample_groups(set));
    if (totals)
        add_counts(set, totals, by_part);
    vector_for_each(group, &set->groups)
        mark_now(group);
    user_reads_update(set);
    return NULL;
}

struct pevkit_error *pevkit_set_reset(struct pevkit_set *set)
{
    return accumulate(set, NULL, false);
}

struct pevkit_error *pevkit_set_accumulate(struct pevkit_set *set, struct pevkit_reading *totals)
{
    return accumulate(set, totals, false);
}

struct pevkit_error *pevkit_set_accumulate_parts(struct pevkit_set *set,
                                                 struct pevkit_reading *totals)
{
    return accumulate(set, totals, true);
}
