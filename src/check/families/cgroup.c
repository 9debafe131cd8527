/* Events that follow a cgroup, and records that name one. */
#include "check/kit.h"
#include <fcntl.h>
#include <sys/stat.h>

static int try_cgroup(int cgroup, int cpu)
{
    return try_open(FAULTS(), cgroup, cpu, -1, PERF_FLAG_PID_CGROUP);
}

/* Runs a batch in `home` and another outside, and counts the faults in `measured`. */
static void expect_only_the_members_batch(int measured, int home)
{
    int fd = try_cgroup(measured, stay_on_this_cpu());
    expect_success("perf_event_open", fd);
    pid_t child = stopped_child(fault_batch);
    join_cgroup(home, child);
    fault_batch();
    run_to_end(child);
    expect_batches("faults", count_of(fd), 1);
}

static int cgroup_below(int parent, const char *name)
{
    need("make a cgroup", mkdirat(parent, name, 0755));
    return (int)need("open a cgroup", openat(parent, name, O_RDONLY));
}

CHECK("cgroup.members", "A cgroup's event counts its members, and no other task on the CPU.")
{
    int cgroup = new_cgroup();
    expect_only_the_members_batch(cgroup, cgroup);
}

CHECK("cgroup.nested", "A cgroup's event counts the tasks of the cgroups below it.")
{
    int cgroup = new_cgroup();
    expect_only_the_members_batch(cgroup, cgroup_below(cgroup, "inner"));
}

CHECK("cgroup.needs-cpu", "A cgroup's event with cpu -1 gives EINVAL.")
{
    expect_errno("perf_event_open", try_cgroup(new_cgroup(), -1), EINVAL);
}

CHECK("cgroup.not-a-cgroup", "PERF_FLAG_PID_CGROUP with any other folder gives EBADF.")
{
    close(new_cgroup());
    int folder = (int)need("open /proc", open("/proc", O_RDONLY));
    expect_errno("perf_event_open", try_cgroup(folder, nth_cpu(0)), EBADF);
}

CHECK("sample.cgroup", "PERF_SAMPLE_CGROUP is the id of the task's cgroup.")
{
    since_linux(5, 7);
    int cgroup = new_cgroup();
    join_cgroup(cgroup, getpid());
    struct record sample = sample_one_fault(open_stream(SAMPLED_FAULTS(PERF_SAMPLE_CGROUP)));
    expect_equal("the id", cursor_u64(&sample.rest), cgroup_id(cgroup));
    expect_whole(&sample);
}

CHECK("record.cgroup", "With cgroup, making one gives a CGROUP record with its id and path.")
{
    since_linux(5, 7);
    int parent = new_cgroup();
    struct stream *stream = open_stream(DUMMY(.cgroup = 1));
    int cgroup = cgroup_below(parent, "recorded");
    struct record record = expect_record(stream, CGROUP);
    expect_equal("the id", cursor_u64(&record.rest), cgroup_id(cgroup));
    expect_text("the path's end", basename(cursor_string(&record.rest)), "recorded");
}
