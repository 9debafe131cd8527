#include "event/trial.h"

#include "kernel/perf_call.h"

int trial_open(struct perf_event_attr attr, struct event_place place)
{
    attr.size = sizeof attr;
    attr.disabled = 1;
    return perf_call_open(&attr, place.pid, place.cpu, place.group_fd,
                          place.flags | PERF_FLAG_FD_CLOEXEC);
}

int trial_errno(struct perf_event_attr attr, struct event_place place)
{
    AUTO_CLOSE int fd = trial_open(attr, place);
    return fd < 0 ? errno : 0;
}

static int dummy_errno(struct perf_event_attr settings)
{
    settings.type = PERF_TYPE_SOFTWARE;
    settings.config = PERF_COUNT_SW_DUMMY;
    return trial_errno(settings, OWN_THREAD);
}

bool trial_rejects_settings(struct perf_event_attr settings)
{
    settings.exclude_kernel = 1;
    settings.exclude_callchain_kernel = 1;
    return dummy_errno(settings) == EINVAL;
}

bool trial_may_measure(bool kernel_mode)
{
    return dummy_errno((struct perf_event_attr){.exclude_kernel = !kernel_mode}) == 0;
}
