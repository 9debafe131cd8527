/* What read(2) gives, for each bit of read_format. */
#include "check/kit.h"

CHECK("read.value", "With no read_format a read gives 8 bytes, and does not clear the count.")
{
    int fd = open_event(FAULTS());
    fault_batch();
    expect_batches("the first read", count_of(fd), 1);
    expect_batches("the second read", count_of(fd), 1);
}

CHECK("read.short-buffer", "A buffer too small for the whole read_format gives ENOSPC.")
{
    uint64_t words[2];
    int fd = open_event(FAULTS(.read_format = BOTH_TIMES));
    expect_errno("read", read(fd, words, sizeof words), ENOSPC);
}

CHECK("read.time-enabled", "time_enabled grows while the task runs with the event enabled.")
{
    tolerate_stolen_time();
    uint64_t words[2];
    int fd = open_event(DUMMY(.disabled = 1, .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED));
    spin_ns(NS_PER_MS);
    read_words(fd, words, 2);
    expect_equal("nanoseconds before ENABLE", words[1], 0);
    uint64_t start = clock_now_ns();
    control(fd, ENABLE, 0);
    spin_ns(2 * NS_PER_MS);
    control(fd, DISABLE, 0);
    uint64_t real = clock_now_ns() - start;
    spin_ns(2 * NS_PER_MS);
    read_words(fd, words, 2);
    expect_between("nanoseconds", words[1], 19 * NS_PER_MS / 10, real + real / 20);
}

CHECK("read.time-running", "time_running stands still while the task is off the event's CPU.")
{
    tolerate_stolen_time();
    move_to_cpu(nth_cpu(0));
    int fd = open_on(FAULTS(.read_format = BOTH_TIMES), 0, second_cpu());
    spin_ns(NS_PER_MS);
    struct timed_count away = timed_count_of(fd);
    expect_at_least("time_enabled on another CPU", away.enabled, NS_PER_MS / 2);
    expect_equal("time_running on another CPU", away.running, 0);
    move_to_cpu(second_cpu());
    spin_ns(NS_PER_MS);
    struct timed_count there = timed_count_of(fd);
    expect_between("time_running on its own", there.running, NS_PER_MS / 2,
                   there.enabled - away.enabled);
}

CHECK("read.time-asleep", "Neither time grows while the task is stopped.")
{
    pid_t child = stopped_child(fault_batch);
    int fd = open_on(FAULTS(.read_format = BOTH_TIMES), child, -1);
    /* A child is reported as stopped just before it leaves its CPU. */
    struct timed_count before;
    struct timed_count after = timed_count_of(fd);
    int tries = 100;
    do {
        before = after;
        usleep(2000);
        after = timed_count_of(fd);
    } while (after.enabled != before.enabled && --tries);
    expect_equal("growth of time_enabled", after.enabled - before.enabled, 0);
    expect_equal("growth of time_running", after.running - before.running, 0);
}

CHECK("read.id", "PERF_FORMAT_ID gives the number that the ID ioctl does.")
{
    uint64_t words[2];
    int fd = open_event(DUMMY(.read_format = PERF_FORMAT_ID));
    read_words(fd, words, 2);
    expect_equal("the id", words[1], id_of(fd));
}

CHECK("read.lost", "PERF_FORMAT_LOST counts the samples that a full ring had no room for.")
{
    since_linux(6, 0);
    struct perf_event_attr *attr =
        SAMPLED_FAULTS(0, .disabled = 1, .read_format = PERF_FORMAT_LOST);
    struct stream *stream = stream_over(open_event(attr), attr, 1);
    size_t too_many = page_size() / 8;
    control(stream->fd, ENABLE, 0);
    touch_pages(fresh_pages(too_many), too_many);
    uint64_t kept = count_samples(stream);
    uint64_t words[2];
    read_words(stream->fd, words, 2);
    expect_at_least("lost samples", words[1], too_many / 2);
    expect_equal("kept and lost samples", kept + words[1], words[0]);
}

CHECK("read.group", "PERF_FORMAT_GROUP gives every count in order, from any member.")
{
    int leader = open_event(DUMMY(.disabled = 1, .read_format = PERF_FORMAT_GROUP));
    int fds[] = {leader, open_member(FAULTS(.read_format = PERF_FORMAT_GROUP), leader)};
    control(leader, ENABLE, 0);
    fault_batch();
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        uint64_t words[3];
        read_words(fds[i], words, 3);
        expect_equal("nr", words[0], 2);
        expect_equal("the dummy's count", words[1], 0);
        expect_batches("the member's faults", words[2], 1);
    }
}

CHECK("read.group-layout", "A group's times come once, and then each count with its id and losses.")
{
    since_linux(6, 0);
    const uint64_t format = PERF_FORMAT_GROUP | BOTH_TIMES | PERF_FORMAT_ID | PERF_FORMAT_LOST;
    int leader = open_event(FAULTS(.disabled = 1, .read_format = format));
    int fds[] = {leader, open_member(FAULTS(), leader)};
    control(leader, ENABLE, 0);
    fault_batch();
    spin_ns(NS_PER_MS);
    uint64_t words[9];
    read_words(leader, words, 9);
    expect_at_least("time_enabled", words[1], 1);
    expect_equal("time_running", words[2], words[1]);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        expect_batches("faults", words[3 + 3 * i], 1);
        expect_equal("the id", words[4 + 3 * i], id_of(fds[i]));
        expect_equal("lost samples", words[5 + 3 * i], 0);
    }
}

CHECK("read.after-exit", "An event keeps its task's whole count after the task has gone.")
{
    pid_t child = stopped_child(fault_batch);
    int fd = open_on(FAULTS(), child, -1);
    fault_batch();
    run_to_end(child);
    expect_batches("the child's faults", count_of(fd), 1);
}
