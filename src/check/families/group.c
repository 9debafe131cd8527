/* Groups and pinning, as far as they need no hardware counter. */
#include "check/kit.h"

CHECK("group.leader-gates", "A member counts only while its leader is enabled.")
{
    int leader = open_event(DUMMY(.disabled = 1));
    int member = open_member(FAULTS(), leader);
    fault_batch();
    expect_batches("faults before the leader starts", count_of(member), 0);
    control(leader, ENABLE, 0);
    fault_batch();
    control(leader, DISABLE, 0);
    fault_batch();
    expect_batches("faults in all", count_of(member), 1);
}

CHECK("group.member-disabled", "A disabled member stays off while the rest of its group counts.")
{
    int leader = open_event(FAULTS(.disabled = 1));
    int member = open_member(FAULTS(.disabled = 1), leader);
    control(leader, ENABLE, 0);
    fault_batch();
    expect_batches("the leader's faults", count_of(leader), 1);
    expect_batches("the member's faults", count_of(member), 0);
}

CHECK("group.ioctl-flag", "PERF_IOC_FLAG_GROUP applies an ioctl to every event of the group.")
{
    int leader = open_event(FAULTS(.disabled = 1));
    int member = open_member(FAULTS(.disabled = 1), leader);
    control(leader, ENABLE, PERF_IOC_FLAG_GROUP);
    sleep_once();
    fault_batch();
    control(member, DISABLE, PERF_IOC_FLAG_GROUP);
    fault_batch();
    expect_batches("the leader's faults", count_of(leader), 1);
    expect_batches("the member's faults", count_of(member), 1);
    control(leader, RESET, PERF_IOC_FLAG_GROUP);
    expect_batches("the member's faults after RESET", count_of(member), 0);
}

CHECK("group.same-window", "The events of a group count over exactly the same time.")
{
    int leader = open_event(FAULTS(.disabled = 1, .read_format = BOTH_TIMES));
    int member = open_member(FAULTS(.read_format = BOTH_TIMES), leader);
    control(leader, ENABLE, 0);
    fault_batch();
    control(leader, DISABLE, 0);
    expect_batches("the leader's faults", timed_count_of(leader).value, 1);
    expect_equal("the member's faults", timed_count_of(member).value, timed_count_of(leader).value);
    expect_equal("the member's time_running", timed_count_of(member).running,
                 timed_count_of(leader).running);
}

CHECK("group.mixed-pmus", "Events of different software PMUs count in one group.")
{
    int leader = open_event(SOFTWARE(TASK_CLOCK, .disabled = 1));
    int member = open_member(FAULTS(), leader);
    control(leader, ENABLE, 0);
    fault_batch();
    spin_ns(NS_PER_MS);
    expect_batches("faults", count_of(member), 1);
    expect_at_least("task-clock", count_of(leader), 1);
}

CHECK("group.close-member", "Closing a member takes it out of its group's reads.")
{
    uint64_t words[3];
    int leader = open_event(FAULTS(.read_format = PERF_FORMAT_GROUP));
    int member = open_member(FAULTS(), leader);
    read_words(leader, words, 3);
    close(member);
    read_words(leader, words, 2);
    expect_equal("nr", words[0], 1);
}

CHECK("group.close-leader", "When a leader is closed, its members go on as events of their own.")
{
    int leader = open_event(FAULTS());
    int member = open_member(FAULTS(), leader);
    close(leader);
    sleep_once(); /* they are put back when the task is next scheduled */
    fault_batch();
    expect_batches("the member's faults", count_of(member), 1);
}

CHECK("group.nested", "A member cannot lead a group: EINVAL.")
{
    int member = open_member(DUMMY(), open_event(DUMMY()));
    expect_errno("perf_event_open", try_open(DUMMY(), 0, -1, member, 0), EINVAL);
}

CHECK("group.other-task", "A member on another task than its leader gives EINVAL.")
{
    pid_t child = stopped_child(fault_batch);
    expect_errno("perf_event_open", try_open(DUMMY(), child, -1, open_event(DUMMY()), 0), EINVAL);
}

CHECK("group.other-cpu", "A member with another cpu than its leader gives EINVAL.")
{
    expect_errno("perf_event_open", try_open(DUMMY(), 0, nth_cpu(0), open_event(DUMMY()), 0),
                 EINVAL);
}

CHECK("group.pinned-member", "Only a leader may be pinned or exclusive: EINVAL.")
{
    int leader = open_event(DUMMY());
    expect_errno("pinned", try_open(DUMMY(.pinned = 1), 0, -1, leader, 0), EINVAL);
    expect_errno("exclusive", try_open(DUMMY(.exclusive = 1), 0, -1, leader, 0), EINVAL);
}

CHECK("group.pinned", "A pinned group runs for all the time that it is enabled.")
{
    int leader = open_event(DUMMY(.disabled = 1, .pinned = 1));
    int member = open_member(FAULTS(.read_format = BOTH_TIMES), leader);
    control(leader, ENABLE, 0);
    sleep_once();
    fault_batch();
    struct timed_count count = timed_count_of(member);
    expect_batches("faults", count.value, 1);
    expect_equal("time_running", count.running, count.enabled);
}

CHECK("group.never-multiplexed", "Software events never take turns, however many there are.")
{
    int fds[64];
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = open_event(FAULTS(.read_format = BOTH_TIMES));
    fault_batch();
    spin_ns(5 * NS_PER_MS);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        struct timed_count count = timed_count_of(fds[i]);
        expect_batches("faults", count.value, 1);
        expect_equal("time_running", count.running, count.enabled);
    }
}
