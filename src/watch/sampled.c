#include "watch/sampled.h"

#include "kernel/identity.h"
#include "kernel/perf_control.h"
#include "session/event_list.h"
#include "session/ring_budget.h"

enum {
    LARGEST_RING = 16 << 20,
    RING_WITHOUT_STACKS = 4 << 20,
    RING_FOR_MAPPINGS = 256 << 10,
    /* A hit takes about 10 us, so this many let the reader be a scheduler's tick late. */
    HITS_IN_RING = 512,
    SMALLEST_STACK_COPY = 8 << 10,
};

static size_t ring_size(const struct pevkit_watcher *watcher)
{
    size_t wanted = watcher_pauses(watcher)       ? RING_FOR_MAPPINGS
                    : watcher->options.count_only ? RING_WITHOUT_STACKS
                                                  : LARGEST_RING;
    size_t budget = ring_budget(watcher->session);
    return MINIMUM(wanted, budget);
}

static void choose_fields(const struct pevkit_watcher *watcher, struct perf_event_attr *attr)
{
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = tracee_general_register_mask();
    if (watcher->options.count_only)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (!unwind_register_mask(HOST_ARCHITECTURE))
        return;
    attr->sample_type |= PERF_SAMPLE_STACK_USER;
    size_t suited = MAXIMUM(ring_size(watcher) / HITS_IN_RING, SMALLEST_STACK_COPY);
    attr->sample_stack_user = (uint32_t)ALIGN_UP(watcher->options.stack_bytes ?: suited, 8);
}

/* A list of one event takes every record for that event's, whichever slot wrote it. */
struct pevkit_error *sampled_open_rings(struct pevkit_watcher *watcher)
{
    struct perf_event_attr attr = placement_dummy_spec().attr;
    choose_fields(watcher, &attr);
    /* Paused hits do not come through the rings, which so need not be ready for bursts. */
    attr.sample_period = watcher_pauses(watcher) ? UINT32_MAX : 1;
    watcher->may_see_kernel = !watcher_pauses(watcher) && slot_may_watch_kernel();
    struct pevkit_event *carrier;
    TRY(pevkit_event_list_create(&watcher->list));
    TRY(pevkit_event_list_add_attr(watcher->list, "dummy:u", &attr, &carrier));
    struct pevkit_open_options options = {
        .size = sizeof options, .enable_on_exec = true, .drain_in_background = true};
    TRY(pevkit_event_list_open(watcher->list, watcher->session, &options));
    watcher->carrier = pevkit_event_info(carrier);
    /* This user's other recordings may hold some of the locked memory. */
    size_t size = ring_size(watcher);
    for (struct pevkit_error *error; (error = pevkit_event_list_map(watcher->list, size));
         size /= 2) {
        if (pevkit_error_errno(error) != EPERM || size <= (size_t)attr.sample_stack_user * 4)
            return error;
        pevkit_error_destroy(error);
    }
    return pevkit_event_list_enable(watcher->list);
}

static struct pevkit_error *prepare_event(const struct watched_process *process,
                                          const struct watched_range *range, size_t index)
{
    const struct pevkit_watcher *watcher = process->watcher;
    struct sampled_range *sampled = range->state;
    struct event_spec spec = slot_spec(&sampled->plan.slots[index]);
    struct perf_event_attr *attr = &spec.attr;
    attr->exclude_kernel = range->access == PEVKIT_ACCESS_EXECUTE && !range->is_in_kernel &&
                           !watcher->options.exclude_user;
    attr->exclude_user = watcher->options.exclude_user;
    attr->remove_on_exec = process->pid && !range->is_in_kernel;
    if (!sampled->only_counts) {
        attr->sample_period = 1;
        attr->sample_type = watcher->carrier->attr->sample_type;
        attr->sample_regs_user = watcher->carrier->attr->sample_regs_user;
        attr->sample_stack_user = watcher->carrier->attr->sample_stack_user;
        attr->sample_id_all = 1;
        ring_set_use_clock(attr);
    }
    return event_spec_copy(&sampled->events[index].spec, &spec);
}

/* The part of the session's target that lies in one process. */
static struct pevkit_error *narrow_target(const struct watched_process *process,
                                          struct target *narrow)
{
    const struct target *whole = session_target(process->watcher->session);
    if (whole->kind == TARGET_COMMAND && process->traced->threads.count == 1)
        return task_ids_add(&narrow->tids, &process->traced->threads.items[0]->tid, 1);
    vector_for_each(tid, &whole->tids.list) {
        pid_t pid;
        if (whole->kind != TARGET_COMMAND && task_read_process(*tid, &pid) && pid == process->pid)
            TRY(task_ids_add(&narrow->tids, tid, 1));
    }
    return process->pid && !narrow->tids.list.count ? task_ids_add(&narrow->pids, &process->pid, 1)
                                                    : NULL;
}

static struct pevkit_error *open_events(struct watched_process *process,
                                        struct sampled_range *sampled)
{
    struct pevkit_watcher *watcher = process->watcher;
    struct target target = *session_target(watcher->session);
    target.pids = target.tids = (struct task_ids){0};
    struct placed_event *events[MOST_SLOTS];
    for (size_t i = 0; i < sampled->plan.count; i++)
        events[i] = &sampled->events[i];
    AUTO(pevkit_notices) struct pevkit_notices notices = {0};
    struct placement placement = {&target, events, sampled->plan.count, !sampled->only_counts,
                                  &notices};
    struct pevkit_error *error = narrow_target(process, &target) ?: placement_open(&placement);
    task_ids_deinit(&target.pids);
    task_ids_deinit(&target.tids);
    TRY(error);
    vector_for_each(notice, &notices.list)
        if (notice->kind != PEVKIT_NOTICE_USER_ONLY)
            TRY(watcher_notice(watcher, notice->kind, "%s", notice->text));
    return NULL;
}

/* Under the lock. */
static struct pevkit_error *connect_events(struct pevkit_watcher *watcher, size_t number)
{
    const struct sampled_range *sampled = watcher->sampled.items[number];
    const struct ring_set *rings = &watcher->list->rings;
    for (size_t i = 0; i < sampled->plan.count && !sampled->only_counts; i++) {
        vector_for_each(descriptor, &sampled->events[i].descriptors) {
            int ring_fd = rings->list.items[ring_set_index(rings, descriptor->cpu)].fds.items[0];
            uint64_t id;
            if (!perf_control_redirect(descriptor->fd, ring_fd) ||
                !perf_control_id(descriptor->fd, &id))
                return error_system(errno, "cannot share the ring of CPU %d", descriptor->cpu);
            TRY(hash_map_put(&watcher->slots_by_id, id, number * MOST_SLOTS + i));
        }
    }
    return NULL;
}

static struct pevkit_error *arm(struct watched_process *process, struct watched_range *range)
{
    struct pevkit_watcher *watcher = process->watcher;
    AUTO_FREE struct sampled_range *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->watch = range->watch;
    bool is_native =
        slot_plan_make(&created->plan, &watcher->hardware, range) && created->plan.count == 1;
    created->only_counts = is_native && watcher->options.count_only;
    pthread_mutex_lock(&watcher->lock);
    size_t number = watcher->sampled.count;
    struct pevkit_error *error = vector_push(&watcher->sampled, created);
    pthread_mutex_unlock(&watcher->lock);
    TRY(error);
    struct sampled_range *sampled = range->state = TAKE(created);

    for (size_t i = 0; i < sampled->plan.count; i++)
        TRY(prepare_event(process, range, i));
    TRY(open_events(process, sampled));
    pthread_mutex_lock(&watcher->lock);
    error = connect_events(watcher, number);
    pthread_mutex_unlock(&watcher->lock);
    TRY(error);
    /* Twins start first and stop last, so that no write looks like a read. */
    for (size_t i = sampled->plan.count; i-- > 0;)
        TRY(placed_event_switch(&sampled->events[i], true));
    /* arm64 sets a user address's watchpoint for user mode, which a system call may bypass. */
    bool sees_kernel = !sampled->events[0].spec.attr.exclude_kernel &&
                       (range->is_in_kernel || HOST_ARCHITECTURE != PEVKIT_ARCHITECTURE_ARM64);
    return slot_plan_describe(&sampled->plan, process, range, sees_kernel);
}

static struct pevkit_error *close_events(struct sampled_range *sampled)
{
    for (size_t i = 0; i < sampled->plan.count; i++)
        TRY(placed_event_switch(&sampled->events[i], false));
    for (size_t i = 0; i < sampled->plan.count; i++) {
        vector_for_each(descriptor, &sampled->events[i].descriptors) {
            struct perf_totals totals;
            if (!perf_control_read_totals(descriptor->fd, 0, &totals))
                return error_system(errno, "cannot read the hits of '%s'", sampled->watch->text);
            sampled->counts[i].counted += totals.count;
        }
        placed_event_close(&sampled->events[i]);
    }
    return NULL;
}

static void disarm(struct watched_process *process, struct watched_range *range)
{
    (void)process;
    /* A failure shows again at the end. */
    if (range->state)
        error_discard(close_events(range->state));
}

const struct hit_source sampled_source = {.arm = arm, .disarm = disarm};

struct pevkit_error *sampled_disable(struct pevkit_watcher *watcher)
{
    vector_for_each(sampled, &watcher->sampled)
        TRY(close_events(*sampled));
    return NULL;
}

void sampled_add_losses(struct pevkit_watcher *watcher)
{
    vector_for_each(slot, &watcher->sampled) {
        struct sampled_range *sampled = *slot;
        if (sampled->only_counts) {
            sampled->counts->seen = sampled->counts->counted;
            sampled->watch->result.hits += sampled->counts->counted;
        }
        loss_add(&sampled->watch->loss, &sampled->plan, sampled->counts);
    }
}

void sampled_deinit(struct pevkit_watcher *watcher)
{
    vector_for_each(sampled, &watcher->sampled) {
        for (size_t i = 0; i < (*sampled)->plan.count; i++)
            placed_event_deinit(&(*sampled)->events[i]);
        free(*sampled);
    }
    vector_deinit(&watcher->sampled);
    hash_map_deinit(&watcher->slots_by_id);
}
