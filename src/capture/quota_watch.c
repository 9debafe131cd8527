#include "capture/quota_watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/wall_events.h"
#include "session/target.h"

#define SEARCH_INTERVAL_NS (50 * NS_PER_MS) /* a command may move itself into a cgroup */
#define UNPLACED_LIFE_NS (20 * NS_PER_MS)
#define SHORTEST_GAP_NS (500 * NS_PER_US)

void quota_watch_init(struct quota_watch *watch, const struct pevkit_session *session,
                      size_t event_index)
{
    const struct target *target = session_target(session);
    const struct task_ids *ids = target->pids.list.count ? &target->pids : &target->tids;
    *watch = (struct quota_watch){.pid = ids->list.count ? ids->list.items[0] : 0};
    made_event_init(&watch->event, CPU_QUOTA_EVENT, event_index, PERF_COUNT_SW_DUMMY, 0);
}

static void search(struct quota_watch *watch)
{
    struct cpu_quota found;
    if (!cpu_quota_find(watch->pid, &found))
        return;
    bool is_new = !watch->has_quota || !text_equal(found.folder, watch->quota.folder);
    watch->quota = found;
    if (is_new)
        watch->has_quota = cpu_quota_read_throttled(&found, &watch->throttled_ns);
}

void quota_watch_update(struct quota_watch *watch, uint64_t now)
{
    if (watch->pid && now >= watch->next_search_ns) {
        watch->next_search_ns = now + SEARCH_INTERVAL_NS;
        search(watch);
    }
    uint64_t throttled_ns;
    if (!watch->has_quota || !cpu_quota_read_throttled(&watch->quota, &throttled_ns) ||
        throttled_ns <= watch->throttled_ns)
        return;
    if (now > watch->unplaced_until)
        watch->unplaced_ns = 0;
    watch->unplaced_ns += throttled_ns - watch->throttled_ns;
    watch->unplaced_until = now + UNPLACED_LIFE_NS;
    watch->total_ns += throttled_ns - watch->throttled_ns;
    watch->throttled_ns = throttled_ns;
}

struct pevkit_error *quota_watch_observe(struct quota_watch *watch,
                                         const struct pevkit_record *record, size_t running_count,
                                         struct recorder *recorder)
{
    uint64_t gap = watch->idle_since ? record->time - MINIMUM(watch->idle_since, record->time) : 0;
    watch->idle_since = running_count ? 0 : record->time;
    if (gap < SHORTEST_GAP_NS || !watch->unplaced_ns || record->time > watch->unplaced_until)
        return NULL;
    struct pevkit_record stretch =
        made_event_sample(&watch->event, record->pid, record->tid, record->time);
    stretch.sample.period = MINIMUM(gap, watch->unplaced_ns);
    watch->unplaced_ns -= stretch.sample.period;
    return recorder_add_unchanged(recorder, &stretch);
}

struct pevkit_error *quota_watch_explain(const struct quota_watch *watch,
                                         struct pevkit_notices *notices)
{
    if (!watch->total_ns)
        return NULL;
    return notices_add(notices, PEVKIT_NOTICE_ADVICE,
                       "the cgroup %s has a CPU quota of %g CPUs, which held it back for %s, "
                       "summed over the CPUs",
                       watch->quota.folder, watch->quota.cpus,
                       text_of_duration(watch->total_ns).text);
}
