/* Recordings of the real kernel, against what it counted itself. */
#include "sched/latency.h"

#define IN_NAMESPACE "unshare -pf --mount-proc "

/* A line of the workload `scheduled`. */
struct kernel_figures {
    int64_t tid, voluntary, forced, running_ns, runnable_ns;
};

static struct kernel_figures figures_of(const char *output, const char *name)
{
    const char *line = strstr(output, format("%s ", name));
    assert_non_null(line);
    char *rest = (char *)line + strlen(name);
    int64_t values[5];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = strtoll(rest, &rest, 10);
    return (struct kernel_figures){values[0], values[1], values[2], values[3], values[4]};
}

/* A thread reports a moment before it ends. It may block a few times more, and be preempted often.
 */
static void assert_switches_match(const json_t *result, const char *output, const char *name)
{
    struct kernel_figures kernel = figures_of(output, name);
    const json_t *thread = target_named(result, name);
    assert_int_equal(number(thread, "tid"), kernel.tid);
    assert_in_range(number(thread, "voluntary_switches"), kernel.voluntary, kernel.voluntary + 8);
    assert_in_range(number(thread, "forced_switches"), kernel.forced, kernel.forced + 200);
}

/* The kernel's run time leaves out what a hypervisor took, so only a floor is certain. */
static void assert_times_match(const json_t *result, const char *output, const char *name)
{
    struct kernel_figures kernel = figures_of(output, name);
    const json_t *thread = target_named(result, name);
    int64_t unknown = number(thread, "unknown_ns");
    assert_true(kernel.running_ns > 0 && kernel.runnable_ns > 0);
    assert_true(number(thread, "running_ns") + unknown >= kernel.running_ns * 9 / 10);
    assert_true(number(thread, "runnable_ns") + unknown >= kernel.runnable_ns * 9 / 10);
    assert_true(number(thread, "blocked_ns") <=
                lifetime(thread) - kernel.running_ns * 9 / 10 - kernel.runnable_ns * 9 / 10);
}

static void skip_unless_namespaces(void)
{
    skip_unless_root();
    if (shell(IN_NAMESPACE "true").status != 0)
        skip_because("cannot make a PID namespace");
}

TEST(switches_match_getrusage_and_wakers_are_named)
{
    skip_unless_root();
    const char *output = shell_ok("pevkit sched record -- scheduled bounce").out;
    const json_t *result = read_latency();
    assert_switches_match(result, output, "ping");
    assert_switches_match(result, output, "pong");
    assert_int_equal(number(json_object_get(result, "summary"), "threads"), 3);
    assert_int_equal(number(json_object_get(result, "summary"), "lost"), 0);
    const json_t *most = json_array_get(json_object_get(result, "wakeups"), 0);
    bool pings_turn = has_name(json_object_get(most, "woken"), "ping");
    assert_true(has_name(json_object_get(most, "waker"), pings_turn ? "pong" : "ping"));
}

TEST(times_match_schedstat_and_the_competitor_is_named)
{
    skip_unless_root();
    const char *output = shell_ok("pevkit sched record -- scheduled compete").out;
    const json_t *result = read_latency();
    assert_times_match(result, output, "hare");
    assert_times_match(result, output, "tortoise");
    assert_true(number(target_named(result, "hare"), "held_ns") > 0);
    const char *text = shell_ok("pevkit sched latency").out;
    assert_contains(text, "Short of CPU");
    assert_lacks(text, "swapper");
}

TEST(without_privilege_switch_records_stand_in)
{
    struct shell_result run =
        shell_unprivileged("pevkit sched record -- sh -c 'scheduled bounce; scheduled compete'");
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "counts as blocked");
    const json_t *result = read_latency();
    assert_switches_match(result, run.out, "ping");
    assert_switches_match(result, run.out, "hare");
    assert_times_match(result, run.out, "hare");
    assert_true(json_is_false(json_object_get(json_object_get(result, "summary"), "has_wakeups")));
    assert_contains(shell_ok("pevkit sched latency").err, "counts as blocked");
    assert_int_equal(shell_unprivileged("pevkit sched record -a -- true").status, 125);
}

static void assert_exec_keeps_its_thread(struct shell_result run)
{
    assert_int_equal(run.status, 0);
    const json_t *result = read_latency();
    assert_switches_match(result, run.out, "after-exec");
    assert_non_null(target_named(result, "leader"));
    assert_int_equal(number(json_object_get(result, "summary"), "threads"), 2);
    const char *history = shell_ok("pevkit sched timehist").out;
    assert_contains(history, "first-name:");
    assert_contains(history, "second-name:");
}

TEST(renames_and_exec_keep_a_thread_without_privilege)
{
    assert_exec_keeps_its_thread(shell_unprivileged("pevkit sched record -- scheduled exec"));
}

TEST(renames_and_exec_keep_a_thread)
{
    skip_unless_namespaces();
    assert_exec_keeps_its_thread(shell("pevkit sched record -- scheduled exec"));
    assert_exec_keeps_its_thread(shell(IN_NAMESPACE "pevkit sched record -- scheduled exec"));
}

TEST(a_reused_id_is_a_new_thread_in_a_namespace)
{
    skip_unless_namespaces();
    const char *output = shell_ok(IN_NAMESPACE "pevkit sched record -- scheduled reuse").out;
    const json_t *result = read_latency();
    assert_switches_match(result, output, "first-life");
    assert_switches_match(result, output, "second-life");
    assert_int_equal(number(target_named(result, "first-life"), "tid"), 500);
    assert_int_equal(number(target_named(result, "second-life"), "tid"), 500);
}

TEST(a_sleep_that_spans_the_recording_counts)
{
    skip_unless_root();
    pid_t sleeper = shell_background("scheduled idle");
    shell_ok("until grep -q ') S' /proc/%d/stat; do :; done;"
             "pevkit sched record -p %d -- scheduled nap other",
             sleeper, sleeper);
    const json_t *result = read_latency();
    const json_t *summary = json_object_get(result, "summary");
    assert_int_equal(number(summary, "threads"), 1);
    assert_int_equal(number(target_named(result, "scheduled"), "blocked_ns"),
                     number(summary, "end_ns") - number(summary, "start_ns"));
    assert_true(number(summary, "blocked_ns") >= 20 * (int64_t)NS_PER_MS);
}

TEST(a_sleep_that_spans_the_recording_counts_without_privilege)
{
    struct shell_result run = shell_unprivileged(
        "scheduled idle >ready & until [ -s ready ] && grep -q ') S' /proc/$!/stat; do :; done;"
        "pevkit sched record -p $! -- scheduled nap other; status=$?; kill $!; exit $status");
    assert_int_equal(run.status, 0);
    const json_t *sleeper = target_named(read_latency(), "scheduled");
    assert_true(number(sleeper, "blocked_ns") >= 20 * (int64_t)NS_PER_MS);
    assert_int_equal(number(sleeper, "blocked_ns"), lifetime(sleeper));
}

TEST(targets_choose_whose_threads_lead)
{
    skip_unless_root();
    shell_ok("pevkit sched record -a -- scheduled nap napper");
    assert_true(number(target_named(read_latency(), "napper"), "switches") > 0);
    assert_lacks(shell_ok("pevkit sched latency").out, "Outside the target");
    shell_ok("pevkit sched record --no-inherit -- sh -c 'scheduled nap napper; true'");
    assert_null(find_target(read_latency(), "napper"));
}

TEST(a_cgroup_is_a_target)
{
    skip_unless_in_guest();
    const char *output =
        shell_ok(
            "group=/sys/fs/cgroup/napping; mkdir $group; pevkit sched record -G napping -- sh "
            "-c \"scheduled nap outside; echo 0 >$group/cgroup.procs; scheduled nap inside; true\"")
            .out;
    const json_t *result = read_latency();
    assert_switches_match(result, output, "inside");
    assert_null(find_target(result, "outside"));
}

TEST(a_cpu_quota_is_named)
{
    skip_unless_in_guest();
    shell_ok("cd /sys/fs/cgroup; mkdir rationed;"
             "echo 25000 100000 >rationed/cpu.max");
    shell_ok("pevkit sched record -- sh -c "
             "'echo 0 >/sys/fs/cgroup/rationed/cgroup.procs; scheduled compete'");
    assert_contains(shell_ok("pevkit sched latency").out, "quota");
}

/* Only a guest's kernel is sure to write every switch. */
TEST(exec_and_exit_leave_no_break)
{
    skip_unless_in_guest();
    shell_ok("pevkit sched record -- sh -c 'for i in 1 2 3 4 5; do scheduled exec; done'");
    const json_t *summary = json_object_get(read_latency(), "summary");
    assert_int_equal(number(summary, "breaks"), 0);
    assert_int_equal(number(summary, "unknown_ns"), 0);
}

TEST(lost_records_make_time_unknown)
{
    shell_ok("pevkit sched record -m 4 -- sh -c 'kill -STOP $PPID;"
             "until grep -q \") T\" /proc/$PPID/stat; do :; done;"
             "scheduled bounce; scheduled bounce; kill -CONT $PPID'");
    const json_t *summary = json_object_get(read_latency(), "summary");
    assert_true(number(summary, "lost") > 0);
    assert_true(number(summary, "unknown_ns") > 0);
    assert_contains(shell_ok("pevkit sched latency").err, "were lost");
}

TEST(history_adds_up_to_the_table)
{
    shell_ok("pevkit sched record -o - -- scheduled nap '\033[31m\"\377' >perf.data");
    const json_t *result =
        parse_json(shell_ok("pevkit sched timehist --format json -i - <perf.data").out);
    int64_t sleeps = 0;
    size_t i;
    const json_t *run;
    json_array_foreach(json_object_get(result, "runs"), i, run) {
        const char *left_in = json_string_value(json_object_get(run, "state"));
        sleeps += left_in && strchr("SDB", left_in[0]);
    }
    assert_true(sleeps > 0);
    assert_int_equal(sleeps, number(json_object_get(result, "summary"), "voluntary_switches"));
    const char *text = shell_ok("pevkit sched timehist -S").out;
    assert_contains(text, "\\x1b[31m");
    assert_lacks(text, "\033");
    assert_string_equal(shell_ok("pevkit sched timehist -C 4000").out, "");
    assert_contains(shell_ok("pevkit sched latency -C 4000").err, "nothing on CPUs 4000");
}

TEST(misuse_is_explained)
{
    shell_ok("pevkit record -- scheduled compete");
    struct shell_result run = shell("echo kept >table; pevkit sched latency -o table");
    assert_int_equal(run.status, 125);
    assert_contains(run.err, "pevkit sched record");
    assert_string_equal(read_text_file("table"), "kept\n");
    assert_lacks(shell_ok("pevkit report").err, "sched latency");
    assert_int_equal(shell("pevkit sched record -- sh -c 'exit 7'").status, 7);
    assert_contains(shell_ok("pevkit report").err, "'pevkit sched latency -i perf.data'");
    assert_int_equal(shell("pevkit sched latency -C first").status, 125);
}

TEST_MAIN(CASE(switches_match_getrusage_and_wakers_are_named),
          CASE(times_match_schedstat_and_the_competitor_is_named),
          CASE(without_privilege_switch_records_stand_in),
          CASE(renames_and_exec_keep_a_thread_without_privilege),
          CASE(renames_and_exec_keep_a_thread), CASE(a_reused_id_is_a_new_thread_in_a_namespace),
          CASE(a_sleep_that_spans_the_recording_counts),
          CASE(a_sleep_that_spans_the_recording_counts_without_privilege),
          CASE(targets_choose_whose_threads_lead), CASE(a_cgroup_is_a_target),
          CASE(a_cpu_quota_is_named), CASE(exec_and_exit_leave_no_break),
          CASE(lost_records_make_time_unknown), CASE(history_adds_up_to_the_table),
          CASE(misuse_is_explained))
