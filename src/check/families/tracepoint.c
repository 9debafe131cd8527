/* Tracepoints and their filters. A rename is one that every kernel has and only we set off. */
#include "check/kit.h"
#include "kernel/tracefs.h"
#include <sys/prctl.h>
#include <sys/syscall.h>

#define RENAMES(...) TRACEPOINT("task/task_rename", __VA_ARGS__)

static void rename_twice(void)
{
    prctl(PR_SET_NAME, "kept");
    prctl(PR_SET_NAME, "dropped");
}

CHECK("tracepoint.count", "A tracepoint counts each hit of its own task, and none of another's.")
{
    int fd = open_event(RENAMES());
    rename_twice();
    in_child(rename_twice);
    expect_equal("renames", count_of(fd), 2);
}

CHECK("sample.raw", "PERF_SAMPLE_RAW holds a tracepoint's fields, where its format file says.")
{
    struct perf_event_attr *attr = RENAMES(.sample_period = 1, .sample_type = PERF_SAMPLE_RAW);
    struct stream *stream = open_stream(attr);
    AUTO(buffer) struct buffer format = {0};
    expect_ok(tracefs_read("events/task/task_rename/format", &format));
    rename_twice();
    struct record sample = expect_record(stream, SAMPLE);
    struct cursor fields = cursor_split(&sample.rest, cursor_u32(&sample.rest));
    expect_whole(&sample);
    struct cursor name = fields;
    expect_equal("common_type", cursor_u16(&fields), attr->config);
    cursor_take(&name, tracepoint_field_offset(buffer_text(&format), " newcomm["));
    expect_text("newcomm", cursor_string(&name), "kept");
}

CHECK("tracepoint.filter-text", "SET_FILTER keeps only the hits whose text field matches a glob.")
{
    int fd = open_event(RENAMES());
    control(fd, SET_FILTER, "newcomm ~ \"k*t\"");
    rename_twice();
    expect_equal("renames", count_of(fd), 1);
}

CHECK("tracepoint.filter-number", "SET_FILTER compares a system call's arguments as numbers.")
{
    int fd = open_event(TRACEPOINT("syscalls/sys_enter_lseek"));
    control(fd, SET_FILTER, "offset >= 10 && offset < 17");
    for (off_t offset = 0; offset < 40; offset++)
        syscall(SYS_lseek, fd, offset, SEEK_SET);
    expect_equal("calls", count_of(fd), 7);
}

CHECK("tracepoint.filter-inherited", "An inherited copy of a tracepoint obeys the filter too.")
{
    int fd = open_event(RENAMES(.inherit = 1));
    control(fd, SET_FILTER, "newcomm == \"kept\"");
    in_child(rename_twice);
    expect_equal("the child's renames", count_of(fd), 1);
}

CHECK("tracepoint.filter-refused", "A filter on an unknown field or a software event gives EINVAL.")
{
    expect_errno("an unknown field",
                 ioctl(open_event(RENAMES()), PERF_EVENT_IOC_SET_FILTER, "absent == 1"), EINVAL);
    expect_errno("a software event",
                 ioctl(open_event(FAULTS()), PERF_EVENT_IOC_SET_FILTER, "common_pid == 1"), EINVAL);
}

CHECK("tracepoint.unknown", "An id that no tracepoint has gives EINVAL or ENOENT.")
{
    int fd = try_open(EVENT(PERF_TYPE_TRACEPOINT, .config = INT32_MAX), 0, -1, -1, 0);
    expect_errno("perf_event_open", fd, errno == ENOENT ? ENOENT : EINVAL);
}
