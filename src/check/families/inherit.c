/* Events across fork, new threads and exec. */
#include "check/kit.h"
#include <signal.h>
#include <sys/mman.h>

static void fault_and_stop(void)
{
    fault_batch();
    raise(SIGSTOP);
}

static void fault_in_child(void)
{
    in_child(fault_batch);
}

/* Each fork makes both processes fault on their own data again. */
static void expect_inherited_batch(uint64_t faults, uint64_t forks)
{
    expect_between("faults", faults, BATCH, BATCH + (1 + forks) * STRAY_FAULTS);
}

static void fault_four_batches(void)
{
    for (int i = 0; i < 4; i++)
        fault_batch();
}

static void expect_four_batches_left_out(const char *what, uint64_t faults)
{
    expect_between(what, faults, 0, 2 * BATCH);
}

CHECK("inherit.off", "Without inherit, an event leaves out new processes and threads.")
{
    int fd = open_event(FAULTS());
    in_child(fault_four_batches);
    in_thread(fault_four_batches);
    expect_four_batches_left_out("faults", count_of(fd));
}

CHECK("inherit.fork", "With inherit, a child's count is added to its parent's event.")
{
    int fd = open_event(FAULTS(.inherit = 1));
    fault_in_child();
    expect_inherited_batch(count_of(fd), 1);
}

CHECK("inherit.thread", "With inherit, a new thread's count is added too.")
{
    int fd = open_event(FAULTS(.inherit = 1));
    in_thread(fault_batch);
    expect_inherited_batch(count_of(fd), 1);
}

CHECK("inherit.grandchild", "An inherited event is inherited in turn.")
{
    int fd = open_event(FAULTS(.inherit = 1));
    in_child(fault_in_child);
    expect_inherited_batch(count_of(fd), 2);
}

CHECK("inherit.living-child", "A read includes the children that are still alive.")
{
    int fd = open_event(FAULTS(.inherit = 1));
    wait_for_stop(start_child(fault_and_stop));
    expect_inherited_batch(count_of(fd), 1);
}

CHECK("inherit.earlier-child", "A child from before the open does not inherit.")
{
    pid_t child = stopped_child(fault_four_batches);
    int fd = open_event(FAULTS(.inherit = 1));
    run_to_end(child);
    expect_four_batches_left_out("faults", count_of(fd));
}

CHECK("inherit.ioctl", "ENABLE and DISABLE reach the copies that children inherited.")
{
    int fd = open_event(FAULTS(.inherit = 1, .disabled = 1));
    pid_t children[] = {stopped_child(fault_batch), stopped_child(fault_four_batches)};
    control(fd, ENABLE, 0);
    run_to_end(children[0]);
    control(fd, DISABLE, 0);
    run_to_end(children[1]);
    expect_inherited_batch(count_of(fd), 1);
}

CHECK("inherit.threads-only", "inherit_thread covers new threads, and not new processes.")
{
    since_linux(5, 13);
    int fd = open_event(FAULTS(.inherit = 1, .inherit_thread = 1));
    in_thread(fault_batch);
    uint64_t with_thread = count_of(fd);
    expect_inherited_batch(with_thread, 1);
    in_child(fault_four_batches);
    expect_four_batches_left_out("faults around the fork", count_of(fd) - with_thread);
}

CHECK("inherit.group", "A whole group is inherited, and a group read sums the copies.")
{
    int leader = open_event(FAULTS(.inherit = 1, .disabled = 1, .read_format = PERF_FORMAT_GROUP));
    open_member(FAULTS(.inherit = 1), leader);
    control(leader, ENABLE, 0);
    fault_in_child();
    uint64_t words[3];
    read_words(leader, words, 3);
    expect_inherited_batch(words[1], 1);
    expect_equal("the member's faults", words[2], words[1]);
}

CHECK("inherit.no-ring", "An inherited event on every CPU cannot be mapped: EINVAL.")
{
    int fd = open_event(SAMPLED_FAULTS(0, .inherit = 1));
    expect_errno("mmap", try_map(fd, 1, PROT_READ | PROT_WRITE) ? 0 : -1, EINVAL);
}

static const char *childs_pages;

static void touch_childs_pages(void)
{
    touch_pages(childs_pages, BATCH);
}

CHECK("inherit.samples", "A child's samples go to the ring of the event that it inherited.")
{
    childs_pages = fresh_pages(BATCH);
    struct stream *stream = stream_on(SAMPLED_FAULTS(0, .inherit = 1), 0, stay_on_this_cpu());
    in_child(touch_childs_pages);
    expect_equal("the child's samples", count_samples_in(stream, childs_pages, BATCH), BATCH);
}

static void fault_stop_and_exec(void)
{
    fault_and_stop();
    exec_briefly();
}

enum {
    FAULTS_OF_A_PROGRAM = 10 /* at the least */
};

CHECK("exec.survives", "An event goes on counting after its task execs.")
{
    pid_t child = stopped_child(exec_briefly);
    struct stream *stream = stream_on(SAMPLED_FAULTS(0, .comm = 1), child, -1);
    run_to_end(child);
    expect_record(stream, COMM);
    expect_at_least("faults after the exec", count_samples(stream), FAULTS_OF_A_PROGRAM);
}

CHECK("exec.enable", "enable_on_exec starts a disabled event at the exec, and no sooner.")
{
    pid_t child = stopped_child(fault_stop_and_exec);
    int fd = open_on(FAULTS(.disabled = 1, .enable_on_exec = 1), child, -1);
    run_to_next_stop(child);
    expect_batches("faults before the exec", count_of(fd), 0);
    run_to_end(child);
    expect_at_least("faults after it", count_of(fd), FAULTS_OF_A_PROGRAM);
}

CHECK("exec.enable-inherited",
      "An inherited enable_on_exec starts the copy of the task that execs.")
{
    int fd = open_event(FAULTS(.disabled = 1, .enable_on_exec = 1, .inherit = 1));
    in_child(exec_briefly);
    uint64_t childs = count_of(fd);
    expect_at_least("the child's faults", childs, FAULTS_OF_A_PROGRAM);
    fault_batch();
    expect_equal("the parent's faults", count_of(fd) - childs, 0);
}

CHECK("exec.remove", "remove_on_exec ends an event at the exec.")
{
    since_linux(5, 13);
    pid_t child = stopped_child(exec_briefly);
    int whole = open_on(FAULTS(), child, -1);
    int after = open_on(FAULTS(.disabled = 1, .enable_on_exec = 1), child, -1);
    int removed = open_on(FAULTS(.remove_on_exec = 1), child, -1);
    run_to_end(child);
    expect_at_least("faults after the exec", count_of(after), FAULTS_OF_A_PROGRAM);
    expect_equal("faults up to the exec", count_of(removed), count_of(whole) - count_of(after));
}
