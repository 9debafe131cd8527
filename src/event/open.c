#include "event/open.h"

#include "kernel/perf_call.h"
#include "kernel/sysctl.h"
#include <sys/ioctl.h>
#include <sys/resource.h>

static bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static bool fall_back(struct event_spec *spec, int errnum)
{
    struct perf_event_attr *attr = &spec->attr;
    if (errnum == EMFILE)
        return raise_descriptor_limit();
    if (errnum == EACCES && attr->exclude_kernel && !attr->exclude_callchain_kernel &&
        (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return (attr->exclude_callchain_kernel = 1);
    if (errnum == EACCES && !spec->modes_given && !attr->exclude_kernel)
        return (attr->exclude_kernel = attr->exclude_hv = 1);
    if (errnum != EINVAL)
        return false;
    uint64_t highest = (uint64_t)sysctl_number("kernel/perf_event_max_sample_rate", -1);
    if (attr->freq && attr->sample_freq > highest)
        return (attr->sample_freq = highest);
    if (attr->read_format & PERF_FORMAT_LOST) {
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        return true;
    }
    bool had_build_id = attr->build_id;
    attr->build_id = 0;
    return had_build_id;
}

struct pevkit_error *event_open(struct event_spec *spec, const struct event_place *place,
                                struct pevkit_notices *notices, int *fd)
{
    struct perf_event_attr asked = spec->attr;
    AUTO_CLOSE int opened = -1;
    while ((opened = perf_call_open(&spec->attr, place->pid, place->cpu, place->group_fd,
                                    place->flags | PERF_FLAG_FD_CLOEXEC)) < 0) {
        int errnum = errno;
        if (fall_back(spec, errnum))
            continue;
        spec->attr = asked;
        if (errnum == ENOENT || errnum == EOPNOTSUPP || errnum == ENODEV)
            return error_with_errno(
                error_new(PEVKIT_ERROR_UNSUPPORTED, "this machine lacks '%s'", spec->name), errnum);
        return error_system(errnum, "cannot open '%s'", spec->name);
    }
    if (spec->filter && ioctl(opened, PERF_EVENT_IOC_SET_FILTER, spec->filter) != 0)
        return error_system(errno, "cannot filter '%s'", spec->name);
    if (spec->attr.exclude_kernel != asked.exclude_kernel)
        TRY(notices_add(notices, PEVKIT_NOTICE_USER_ONLY, "only user mode is measured"));
    if (spec->attr.sample_freq != asked.sample_freq)
        TRY(notices_add(notices, PEVKIT_NOTICE_REDUCED, "the sampling rate was lowered"));
    *fd = take_descriptor(&opened);
    return NULL;
}
