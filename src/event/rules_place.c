/* Refusals of the target, the flags or the group. */
#include "event/rule.h"
#include "event/trial.h"
#include "kernel/cpus.h"
#include "kernel/machine.h"

#define KNOWN_OPEN_FLAGS                                                                           \
    (PERF_FLAG_FD_NO_GROUP | PERF_FLAG_FD_OUTPUT | PERF_FLAG_PID_CGROUP | PERF_FLAG_FD_CLOEXEC)

static bool cpu_is_offline(const struct situation *situation)
{
    AUTO(cpu_list) struct cpu_list online = {0};
    return situation->place.cpu >= 0 && !error_discard(cpu_list_online(&online)) &&
           !cpu_list_contains(&online, situation->place.cpu);
}

static pid_t measured_thread(const struct situation *situation, pid_t pid)
{
    return pid ? pid : situation->opener.pid;
}

static int clock_of(const struct perf_event_attr *attr)
{
    return attr->use_clockid ? attr->clockid : -1;
}

static bool opens_alone(const struct situation *situation)
{
    struct event_place alone = situation_trial_place(situation);
    alone.group_fd = -1;
    return trial_errno(*situation->attr, alone) == 0;
}

CONDITION(has_unknown_flags, place->flags & ~KNOWN_OPEN_FLAGS)
CONDITION(is_for_cgroup, place->flags &PERF_FLAG_PID_CGROUP)
CONDITION(cgroup_lacks_cpu, is_for_cgroup(situation) && (place->cpu == -1 || place->pid == -1))
CONDITION(has_no_target, place->pid == -1 && place->cpu == -1)
CONDITION(cpu_does_not_exist, place->cpu != -1 && !machine_may_have_cpu(place->cpu))
CONDITION(sigtrap_lacks_task, attr->sigtrap &&situation_is_cpu_wide(situation))
CONDITION(is_member, place->group_fd != -1 && !(place->flags & PERF_FLAG_FD_NO_GROUP))
CONDITION(has_group_fd, place->group_fd != -1)
CONDITION(cgroup_is_bad, is_for_cgroup(situation) && !has_group_fd(situation))
CONDITION(only_cgroup_refuses,
          is_for_cgroup(situation) &&
              trial_errno(*attr, (struct event_place){-1, place->cpu, -1, 0}) == 0)
CONDITION(member_is_pinned, is_member(situation) && (attr->pinned || attr->exclusive))
CONDITION(knows_leader, is_member(situation) && situation->leader)
CONDITION(leader_is_member, knows_leader(situation) && situation->leader->group_fd != -1 &&
                                !(situation->leader->flags & PERF_FLAG_FD_NO_GROUP))
CONDITION(inherit_differs, knows_leader(situation) && !situation_is_cpu_wide(situation) &&
                               situation->leader->attr->inherit != attr->inherit)
CONDITION(clock_differs,
          knows_leader(situation) && clock_of(situation->leader->attr) != clock_of(attr))
CONDITION(cpu_differs, knows_leader(situation) && situation->leader->cpu != place->cpu)
CONDITION(task_differs, knows_leader(situation) && !is_for_cgroup(situation) &&
                            measured_thread(situation, situation->leader->pid) !=
                                measured_thread(situation, place->pid))
CONDITION(only_group_refuses, is_member(situation) && opens_alone(situation))
CONDITION(counters_ran_out,
          attr_uses_core_counter(attr, situation->pmu) && only_group_refuses(situation))

const struct rule place_rules[] = {
    {"open-flags", EINVAL, PEVKIT_ERROR_USAGE, has_unknown_flags,
     "the flags argument has unknown bits", "Pass only PERF_FLAG_* values."},
    {"cgroup-needs-cpu", EINVAL, PEVKIT_ERROR_USAGE, cgroup_lacks_cpu,
     "a cgroup's event needs a CPU, and the cgroup's descriptor as its pid",
     "Open one event for each CPU."},
    {"no-target", EINVAL, PEVKIT_ERROR_USAGE, has_no_target, "pid and cpu are both -1",
     "To measure everything, open one event for each CPU."},
    {"no-such-cpu", EINVAL, PEVKIT_ERROR_NOT_FOUND, cpu_does_not_exist, "there is no CPU {cpu}",
     "/sys/devices/system/cpu/online lists the CPUs."},
    {"cpu-offline", ENODEV, PEVKIT_ERROR_NOT_FOUND, cpu_is_offline, "CPU {cpu} is offline",
     "/sys/devices/system/cpu/online lists the CPUs to use."},
    {"sigtrap-needs-task", EINVAL, PEVKIT_ERROR_USAGE, sigtrap_lacks_task,
     "sigtrap needs a thread to signal", "Give a pid, not a whole CPU."},
    {"no-such-process", ESRCH, PEVKIT_ERROR_NOT_FOUND, NULL,
     "process {pid} does not exist, or has exited",
     "Check the pid. A container numbers its processes differently from its host."},
    {"descriptor-limit", EMFILE, PEVKIT_ERROR_LIMIT, NULL,
     "the process has used up its descriptors: each event takes one for each thread or CPU",
     "Measure fewer events or threads, or raise the limit that 'ulimit -n' shows."},
    {"cgroup-descriptor", EBADF, PEVKIT_ERROR_USAGE, cgroup_is_bad,
     "descriptor {pid} is not the folder of a cgroup",
     "Open a folder of the cgroup2 hierarchy, or of version 1's perf_event hierarchy."},
    {"cgroup-unprepared", ENOENT, PEVKIT_ERROR_NOT_FOUND, only_cgroup_refuses,
     "the cgroup has been removed, or the kernel has not given it the perf_event controller",
     "Linux 6.1 does that once any controller has been enabled: "
     "echo +pids >/sys/fs/cgroup/cgroup.subtree_control"},
    {"group-descriptor", EBADF, PEVKIT_ERROR_USAGE, has_group_fd,
     "group_fd {group_fd} is not an open event", "Pass the leader's descriptor, or -1."},
    {"group-read-size", E2BIG, PEVKIT_ERROR_LIMIT, is_member,
     "one read of the group would be larger than 16 KB", "Split the group."},
    {"group-pinned-member", EINVAL, PEVKIT_ERROR_USAGE, member_is_pinned,
     "only a group's leader may be pinned or exclusive", "Set that on the leader."},
    {"group-nested", EINVAL, PEVKIT_ERROR_USAGE, leader_is_member,
     "group_fd {group_fd} is a member of a group, not its leader",
     "Pass the descriptor of the group's first event."},
    {"group-inherit", EINVAL, PEVKIT_ERROR_USAGE, inherit_differs,
     "inherit differs from the group leader's", "Set it alike on the whole group."},
    {"group-clock", EINVAL, PEVKIT_ERROR_USAGE, clock_differs,
     "the clock differs from the group leader's",
     "Set use_clockid and clockid alike on the whole group."},
    {"group-cpu", EINVAL, PEVKIT_ERROR_USAGE, cpu_differs,
     "the cpu differs from the group leader's", "Open a group of its own on each CPU."},
    {"group-task", EINVAL, PEVKIT_ERROR_USAGE, task_differs,
     "the pid differs from the group leader's", "Open a group of its own on each thread."},
    {"group-too-large", EINVAL, PEVKIT_ERROR_LIMIT, counters_ran_out,
     "it opens alone, but the CPU cannot count it at once with the rest of its group",
     "Split the group, or mark it weak with ':W'."},
    {"group-mismatch", EINVAL, PEVKIT_ERROR_USAGE, only_group_refuses,
     "it opens alone, but not in this group",
     "A group needs one thread, CPU, clock and inherit setting, and at most one hardware PMU."},
    {0},
};
