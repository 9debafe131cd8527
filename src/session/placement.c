#include "session/placement.h"

#include "event/trial.h"
#include "kernel/perf_control.h"
#include "session/attach.h"

/* A placement under way. */
struct placer {
    const struct placement *placement;
    VECTOR(struct cpu_list) pmu_cpus; /* for each event whose spec has `cpus` */
};

static void placer_deinit(struct placer *placer)
{
    vector_for_each(cpus, &placer->pmu_cpus)
        cpu_list_deinit(cpus);
    vector_deinit(&placer->pmu_cpus);
}

DEFINE_AUTO_VALUE(placer)

struct event_spec placement_dummy_spec(void)
{
    return (struct event_spec){
        .name = "dummy:u",
        .modes_given = true,
        .attr = {.size = sizeof(struct perf_event_attr),
                 .type = PERF_TYPE_SOFTWARE,
                 .config = PERF_COUNT_SW_DUMMY,
                 .exclude_kernel = 1,
                 .exclude_hv = 1,
                 .exclude_callchain_kernel = 1},
    };
}

bool event_descriptor_is_stale(const struct event_descriptor *descriptor)
{
    uint64_t stamp = descriptor->cpu_stamp ? cpu_online_stamp(descriptor->cpu) : 0;
    return stamp && stamp != descriptor->cpu_stamp;
}

static void close_from(struct placed_event *event, size_t first)
{
    for (; event->descriptors.count > first; event->descriptors.count--) {
        close(vector_last(&event->descriptors).fd);
        close_and_forget(&vector_last(&event->descriptors).anchor_fd);
    }
}

void placed_event_close(struct placed_event *event)
{
    close_from(event, 0);
    vector_deinit(&event->descriptors);
}

void placed_event_deinit(struct placed_event *event)
{
    placed_event_close(event);
    event_spec_deinit(&event->spec);
}

struct pevkit_error *placed_event_switch(const struct placed_event *event, bool enabled)
{
    /* A thread that is being created copies the old state, and only a second call finds it. */
    for (int pass = 0; pass < (event->spec.attr.inherit ? 2 : 1); pass++)
        vector_for_each(descriptor, &event->descriptors)
            if (!(enabled ? perf_control_enable : perf_control_disable)(descriptor->fd))
                return error_system(errno, "cannot %s '%s'", enabled ? "enable" : "disable",
                                    event->spec.name);
    return NULL;
}

static bool follows_threads(const struct placement *placement, const struct placed_event *leader)
{
    return leader->scope == PLACE_ON_TARGET && placement->target->kind != TARGET_CPUS;
}

static size_t group_end(const struct placement *placement, size_t leader)
{
    size_t end = leader + 1;
    while (end < placement->event_count && placement->events[end]->spec.group_member)
        end++;
    return end;
}

static struct pevkit_error *open_member(struct event_spec *spec, struct event_place place,
                                        const struct event_spec *leader,
                                        struct pevkit_notices *notices, int *fd)
{
    struct event_role role = {.leader = place.group_fd < 0 ? NULL : &leader->attr};
    struct pevkit_error *error = event_open_as(spec, &place, role, notices, fd);
    if (!error || !spec->weak_group || place.group_fd < 0 || pevkit_error_errno(error) != EINVAL)
        return error;
    pevkit_error_destroy(error);
    place.group_fd = -1;
    TRY(notices_add(notices, PEVKIT_NOTICE_OTHER_METHOD,
                    "'%s' does not fit its group, and runs alone", spec->name));
    return event_open(spec, &place, notices, fd);
}

/*
 * At a switch the kernel swaps two tasks' inherited events, but a uprobe stays tied to its first
 * task, and is taken out of the other when that one exits. An event that reads itself in each task
 * prevents the swap, from Linux 6.12.
 */
static struct pevkit_error *anchor_uprobe(struct placed_event *event,
                                          struct pevkit_notices *notices)
{
    struct event_descriptor *opened = &vector_last(&event->descriptors);
    const char *format = event->spec.tracepoint_format;
    if (!event->spec.attr.inherit || opened->tid < 0 || !format || !strstr(format, " __probe_") ||
        (event->descriptors.count > 1 && opened[-1].tid == opened->tid))
        return NULL;
    struct perf_event_attr anchor = placement_dummy_spec().attr;
    anchor.inherit = 1;
    anchor.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    opened->anchor_fd = trial_open(anchor, (struct event_place){opened->tid, -1, -1, 0});
    if (opened->anchor_fd >= 0 || errno == ESRCH)
        return NULL;
    if (errno != EINVAL)
        return error_system(errno, "cannot open '%s'", event->spec.name);
    return notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                       "before Linux 6.12, a uprobe can miss calls once a thread or child has "
                       "exited, except in the first process while its main thread lives");
}

static struct pevkit_error *open_group_at(const struct placer *placer, size_t leader,
                                          struct event_place place, bool inherit)
{
    const struct placement *placement = placer->placement;
    for (size_t i = leader, end = group_end(placement, leader); i < end; i++) {
        struct placed_event *event = placement->events[i];
        if (place.cpu >= 0 && event->spec.cpus &&
            !cpu_list_contains(&placer->pmu_cpus.items[i], place.cpu)) {
            if (i == leader)
                break;
            continue;
        }
        TRY(vector_reserve(&event->descriptors, event->descriptors.count + 1));
        struct event_descriptor opened = {
            .anchor_fd = -1, .tid = place.flags ? -1 : place.pid, .cpu = place.cpu};
        opened.cpu_stamp = opened.tid < 0 ? cpu_online_stamp(place.cpu) : 0;
        event->spec.attr.inherit = inherit;
        TRY(open_member(&event->spec, place, &placement->events[leader]->spec, placement->notices,
                        &opened.fd));
        event->descriptors.items[event->descriptors.count++] = opened;
        TRY(anchor_uprobe(event, placement->notices));
        if (i == leader)
            place.group_fd = opened.fd;
    }
    return NULL;
}

static struct pevkit_error *open_group(const struct placer *placer, size_t leader, pid_t tid,
                                       bool inherit)
{
    const struct placement *placement = placer->placement;
    const struct target *target = placement->target;
    const struct placed_event *event = placement->events[leader];
    struct event_place place = {.pid = tid, .cpu = -1, .group_fd = -1};
    if (target->cgroup_fd >= 0 && event->scope == PLACE_ON_TARGET) {
        place.pid = target->cgroup_fd;
        place.flags = PERF_FLAG_PID_CGROUP;
    }
    if (tid >= 0 && !placement->per_cpu && !target->cpus_given)
        return open_group_at(placer, leader, place, inherit);
    vector_for_each(cpu, event->every_cpu ? &target->online_cpus.list : &target->cpus.list) {
        place.cpu = *cpu;
        TRY(open_group_at(placer, leader, place, inherit));
    }
    return NULL;
}

/* A member whose thread has exited since the leader's open is refused with ENODEV. */
static bool failed_by_exit(const struct pevkit_error *error, pid_t tid)
{
    return pevkit_error_errno(error) == ESRCH ||
           trial_errno(placement_dummy_spec().attr, (struct event_place){tid, -1, -1, 0}) == ESRCH;
}

/* Opens the groups that follow threads on `tid`, or with -1 all the others. */
static struct pevkit_error *open_groups(const struct placer *placer, pid_t tid, bool inherit)
{
    const struct placement *placement = placer->placement;
    for (size_t i = 0; i < placement->event_count; i = group_end(placement, i)) {
        if (follows_threads(placement, placement->events[i]) != (tid >= 0))
            continue;
        struct pevkit_error *error = open_group(placer, i, tid, inherit);
        if (error && (tid < 0 || !failed_by_exit(error, tid)))
            return error;
        if (error_discard(error))
            break;
    }
    return NULL;
}

static struct pevkit_error *open_on_attached_thread(void *context, pid_t tid)
{
    const struct placer *placer = context;
    return open_groups(placer, tid, placer->placement->target->inherit);
}

static void close_on_attached_threads(void *context)
{
    const struct placement *placement = ((const struct placer *)context)->placement;
    for (size_t i = 0; i < placement->event_count; i++) {
        struct placed_event *event = placement->events[i];
        size_t kept = event->descriptors.count;
        for (; kept > 0; kept--) {
            pid_t tid = event->descriptors.items[kept - 1].tid;
            if (tid < 0 || task_ids_contain(&placement->target->tids, tid))
                break;
        }
        close_from(event, kept);
    }
}

static bool covers_a_cpu(const struct placer *placer, size_t index)
{
    vector_for_each(cpu, &placer->placement->target->cpus.list)
        if (cpu_list_contains(&placer->pmu_cpus.items[index], *cpu))
            return true;
    return placer->placement->target->cpus.list.count == 0;
}

static struct pevkit_error *explain_unopened(const struct placer *placer)
{
    const struct placement *placement = placer->placement;
    size_t unopened = 0;
    for (size_t i = 0, leader = 0; i < placement->event_count; i++) {
        const struct placed_event *event = placement->events[i];
        leader = event->spec.group_member ? leader : i;
        if (event->descriptors.count)
            continue;
        size_t limiting = event->spec.cpus ? i : leader;
        const char *cpus = placement->events[limiting]->spec.cpus;
        if (!cpus || covers_a_cpu(placer, limiting))
            return error_with_remedy(
                error_with_errno(error_new(PEVKIT_ERROR_NOT_FOUND,
                                           "the target exited before its events were open"),
                                 ESRCH),
                "Start a short-lived program under pevkit, after --.");
        if (++unopened == placement->event_count)
            return error_with_remedy(error_new(PEVKIT_ERROR_USAGE,
                                               "'%s' exists on none of the chosen CPUs",
                                               event->spec.name),
                                     "Choose among CPUs %s.", cpus);
        TRY(notices_add(placement->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "'%s' is not measured: it exists only on CPUs %s", event->spec.name, cpus));
    }
    return NULL;
}

static struct pevkit_error *open_everywhere(struct placer *placer)
{
    const struct placement *placement = placer->placement;
    const struct target *target = placement->target;
    TRY(vector_extend_to(&placer->pmu_cpus, placement->event_count));
    for (size_t i = 0; i < placement->event_count; i++)
        if (placement->events[i]->spec.cpus)
            TRY(cpu_list_parse(placement->events[i]->spec.cpus, &placer->pmu_cpus.items[i]));

    TRY(open_groups(placer, -1, false));
    vector_for_each(tid, &target->tids.list)
        TRY(open_groups(placer, *tid, target->inherit && target->kind != TARGET_ATTACHED));
    struct attachment attachment = {target, placement->notices, placer, open_on_attached_thread,
                                    close_on_attached_threads};
    if (target->pids.list.count)
        TRY(attach_to_processes(&attachment));
    return explain_unopened(placer);
}

struct pevkit_error *placement_open(const struct placement *placement)
{
    AUTO(placer) struct placer placer = {.placement = placement};
    struct pevkit_error *error = open_everywhere(&placer);
    for (size_t i = 0; error && i < placement->event_count; i++)
        placed_event_close(placement->events[i]);
    return error;
}
