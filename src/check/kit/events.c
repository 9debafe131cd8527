#include "check/kit/events.h"

#include "base/text.h"
#include "check/kit/work.h"
#include "kernel/perf_call.h"
#include "kernel/sysctl.h"
#include "kernel/tracefs.h"

struct perf_event_attr *with_kernel(struct perf_event_attr *attr)
{
    attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 0;
    return attr;
}

struct perf_event_attr *kernel_only(struct perf_event_attr *attr)
{
    attr->exclude_user = 1;
    attr->exclude_kernel = 0;
    return attr;
}

struct perf_event_attr *in_all_permitted_modes(struct perf_event_attr *attr)
{
    AUTO_CLOSE int trial = perf_call_open(with_kernel(DUMMY()), 0, -1, -1, 0);
    return trial < 0 ? attr : with_kernel(attr);
}

uint64_t tracepoint_id(const char *name)
{
    AUTO_FREE char *path = text_format("events/%s/id", name);
    AUTO(buffer) struct buffer id = {0};
    struct pevkit_error *error = path ? tracefs_read(path, &id) : error_no_memory();
    if (error)
        skip("%s", pevkit_error_message(error));
    return strtoull(buffer_text(&id), NULL, 10);
}

size_t tracepoint_field_offset(const char *format, const char *field)
{
    const char *line = strstr(format, field);
    const char *offset = line ? strstr(line, "offset:") : NULL;
    if (!offset)
        fail("the tracepoint's format: expected the field%s observed none", field);
    return strtoul(offset + strlen("offset:"), NULL, 10);
}

static void skip_if_forbidden(const char *what)
{
    int errnum = errno;
    if (errnum == ENOSYS)
        skip("this kernel has no perf events");
    if (errnum == EACCES || errnum == EPERM)
        skip("no permission for %s (%s; kernel.perf_event_paranoid is %ld)", what,
             strerrorname_np(errnum), sysctl_number("kernel/perf_event_paranoid", 2));
}

void need_perf_events(void)
{
    AUTO_CLOSE int trial = perf_call_open(DUMMY(), 0, -1, -1, 0);
    if (trial < 0)
        skip_if_forbidden("any event");
}

int try_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags)
{
    int fd = perf_call_open(attr, pid, cpu, group, flags);
    if (fd >= 0)
        return fd;
    int errnum = errno;
    need_perf_events();
    errno = errnum;
    if (pid == -1 || (flags & PERF_FLAG_PID_CGROUP))
        skip_if_forbidden("events on a whole CPU");
    skip_if_forbidden(attr && attr->type >= PERF_TYPE_MAX ? "this PMU"
                      : attr && !attr->exclude_kernel     ? "kernel mode"
                                                          : "this event");
    return fd;
}

int expect_opened(const struct perf_event_attr *attr, int fd)
{
    bool is_watchpoint = attr->type == PERF_TYPE_BREAKPOINT;
    bool is_counter = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    if (fd < 0 && (is_counter || is_watchpoint) && (errno == ENOENT || errno == EOPNOTSUPP))
        skip("this machine has no such %s (%s)", is_counter ? "hardware event" : "watchpoint",
             strerrorname_np(errno));
    if (fd < 0 && is_watchpoint && errno == ENOSPC)
        skip("no debug register is free");
    return (int)expect_success("perf_event_open", fd);
}

int open_on(struct perf_event_attr *attr, pid_t pid, int cpu)
{
    return expect_opened(attr, try_open(attr, pid, cpu, -1, 0));
}

int open_event(struct perf_event_attr *attr)
{
    return open_on(attr, 0, -1);
}

int open_member(struct perf_event_attr *attr, int leader)
{
    return expect_opened(attr, try_open(attr, 0, -1, leader, 0));
}

int open_if_offered(struct perf_event_attr *attr, const char *what)
{
    int fd = try_open(attr, 0, -1, -1, 0);
    if (fd < 0 && (errno == EINVAL || errno == EOPNOTSUPP || errno == ENOENT))
        skip("this machine has no %s", what);
    return expect_opened(attr, fd);
}

void need_sample_rate(long rate)
{
    if (sysctl_number("kernel/perf_event_max_sample_rate", rate) < rate)
        skip("kernel.perf_event_max_sample_rate is below %ld", rate);
}

void keep_inherited_copies_apart(void)
{
    open_event(DUMMY());
}

void expect_refused(struct perf_event_attr *attr, int errnum)
{
    expect_errno("perf_event_open", try_open(attr, 0, -1, -1, 0), errnum);
}

uint64_t id_of(int fd)
{
    uint64_t id = 0;
    control(fd, ID, &id);
    return id;
}

void read_words(int fd, uint64_t *words, size_t count)
{
    uint64_t roomy[64];
    long size = expect_success("read", read(fd, roomy, sizeof roomy));
    expect_equal("bytes read", (uint64_t)size, count * sizeof *words);
    memcpy(words, roomy, count * sizeof *words);
}

uint64_t count_of(int fd)
{
    uint64_t count;
    read_words(fd, &count, 1);
    return count;
}

uint64_t count_during(int fd, void (*work)(void))
{
    control(fd, RESET, 0);
    control(fd, ENABLE, 0);
    work();
    control(fd, DISABLE, 0);
    return count_of(fd);
}

struct timed_count timed_count_of(int fd)
{
    uint64_t words[3];
    read_words(fd, words, 3);
    return (struct timed_count){words[0], words[1], words[2]};
}

bool counters_work_here(void)
{
    AUTO_CLOSE int fd = open_event(INSTRUCTIONS(.read_format = BOTH_TIMES));
    run_loop(10000);
    return timed_count_of(fd).running > 0;
}

bool machine_has_counters(void)
{
    AUTO_CLOSE int fd = try_open(INSTRUCTIONS(), 0, -1, -1, 0);
    return fd >= 0 || (errno != ENOENT && errno != EOPNOTSUPP);
}

void need_counters(void)
{
    if (!machine_has_counters())
        skip("this machine has no hardware counters");
    for (int n = 0; nth_cpu(n) >= 0; n++) {
        move_to_cpu(nth_cpu(n));
        if (counters_work_here())
            return;
    }
    skip("other events hold the hardware counters of every CPU");
}
