/* Too much to measure, too little to measure it with, and what the kernel will not measure. */
#include "support/shell.h"

static json_int_t last_total(const char *output, const char *key)
{
    const char *document = strchr(output, '{');
    assert_non_null(document);
    json_t *value = json_object_get(parse_json(document), key);
    assert_non_null(value);
    return json_integer_value(value);
}

TEST(storms_of_threads_and_forks_are_measured)
{
    const char *const commands[] = {"record", "record --wall", "sched record", "stat"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct shell_result result = shell_ok(
            "ulimit -n 256; pevkit %s -- sh -c 'churn 40 8 0 & churn 40 8 0 & churn 80 0 0; wait; "
            "two_phases 30 0'",
            commands[i]);
        assert_string_equal(result.out, "churned\nchurned\nchurned\nstarted\n");
        assert_lacks(result.err, "not measured");
        assert_lacks(result.err, "was not counted");
        if (i < 3)
            assert_contains(shell_ok("pevkit %s", i < 2 ? "script" : "sched latency").out,
                            i < 2 ? "first_phase" : "churn");
    }
}

TEST(every_descriptor_limit_gives_a_result_or_names_the_cause)
{
    const char *const commands[] = {"record", "record --wall", "stat"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        for (int limit = 5, successes = 0; successes < 3; limit += 1 + limit / 16) {
            struct shell_result result =
                shell("rm -f perf.data*; (ulimit -n %d; exec pevkit %s two_phases 20 0)", limit,
                      commands[i]);
            if (result.status == 0) {
                successes++;
                if (i < 2)
                    assert_contains(shell_ok("pevkit report --no-inline --format folded").out,
                                    "main;first_phase");
                continue;
            }
            if (result.status != 125 ||
                (!strstr(result.err, "open files") && !strstr(result.err, "descriptors")))
                fail_msg("%s with %d gave %d: %s", commands[i], limit, result.status, result.err);
            assert_string_equal(shell_ok("ls").out, "");
        }
    }
}

TEST(a_low_soft_limit_stops_nothing_and_stays_the_commands)
{
    const char *const commands[] = {"record --wall", "top", "stat -r 2", "attr"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        shell_ok("rm -f limits; sh -c \"ulimit -Sn 12; pevkit %s -- sh -c 'ulimit -Sn' >>limits\"",
                 commands[i]);
        assert_string_equal(shell_ok("grep -x '[0-9][0-9]*' limits | uniq").out, "12\n");
    }
}

/* A timer that kept up with this ring would never sleep. */
TEST(a_tiny_ring_at_the_highest_rate_is_not_polled)
{
    pid_t idle = shell_background("sh -c 'echo; exec sleep 600'");
    const char *switches =
        shell_ok("pevkit record -e cpu-clock -c 10000 -m 16 -p %d -- sh -c 'sleep 0.2; "
                 "cd $(dirname $(grep -lx pevkit-drain /proc/$PPID/task/*/comm)); "
                 "sed -n s/^voluntary_ctxt_switches://p status'",
                 idle)
            .out;
    assert_in_range(strtol(switches, NULL, 10), 1, 1000);
}

/* The user's allowance goes to recorders that wait, until one finds less than it planned for. */
TEST(guest_rings_that_come_out_small_get_a_smaller_copy)
{
    write_text_file("nest",
                    "pevkit record -o data.$1 -m $2 -q --call-graph none -- sh nest $(($1 + 1)) $2 "
                    "2>/dev/null && exit\n"
                    "[ $2 -gt 1 ] && exec sh nest $1 $(($2 / 2))\n"
                    "ulimit -Sl $(($(nproc) * 132))\n"
                    "pevkit record -e cpu-clock two_phases 50 0 2>small; echo $? >status\n"
                    "ulimit -Sl 0; pevkit record -o none true 2>refused; exit 0\n");
    skip_unless_in_guest(); /* elsewhere, other tests share the allowance */
    shell_unprivileged("ulimit -Sl 0; sh nest 0 128");
    assert_string_equal(read_text_file("status"), "0\n");
    assert_contains(read_text_file("small"),
                    "copying only 16 KB of each stack, to fit a ring of 128 KB");
    assert_contains(shell_ok("pevkit script").out, "first_phase");
    assert_contains(read_text_file("refused"), "too little memory may be locked");
}

static void skip_without_uprobes(void)
{
    struct shell_result result = shell("pevkit record -o /dev/null -e uprobe:libc:kill true");
    if (result.status != 0)
        skip_because("%.*s", (int)strcspn(result.err, "\n"), result.err);
}

TEST(samples_and_losses_add_up_to_the_count)
{
    skip_without_uprobes();
    /* The loss is certain, since the recorder is stopped; no other record comes meanwhile. */
    write_text_file("calls",
                    "kill -STOP $PPID; i=0; while [ $((i += 1)) -le 5000 ]; do kill -0 $$; done\n"
                    "kill -CONT $PPID; : >done; until [ -e drained ]; do :; done");
    struct shell_result result = shell(
        "(until [ -e done ] && pevkit report 2>&1 | grep -q 'kill'; do sleep 0.05; done; : "
        ">drained) & "
        "pevkit record -q --format json -m 16 --call-graph none -e uprobe:libc:kill sh calls; "
        "status=$?; wait; exit $status");
    assert_true(last_total(result.err, "lost") > 0);
    assert_int_equal(last_total(result.err, "samples") + last_total(result.err, "lost"), 5002);
}

TEST(a_burst_of_hits_is_recorded_whole)
{
    skip_unless_root();
    struct shell_result result = shell_ok("pevkit record -q --format json -e faults -c 1 true");
    assert_int_equal(last_total(result.err, "lost"), 0);
    assert_true(last_total(result.err, "samples") > 10);
    skip_without_uprobes();
    result = shell_ok("LC_ALL=C pevkit record -q --format json -e uprobe:libc:malloc -- ls /");
    assert_int_equal(last_total(result.err, "lost"), 0);
}

TEST(record_takes_a_filter)
{
    assert_contains(shell("pevkit record --filter x true").err, "must follow the -e");
    struct shell_result result =
        shell("pevkit record -q --format json -e sched:sched_process_exec --filter "
              "'filename ~ \"*/churn\"' -- sh -c 'churn; two_phases 0 0; churn; true'");
    if (result.status != 0 && geteuid() != 0)
        skip_because("tracepoints need root");
    assert_int_equal(last_total(result.err, "samples"), 2);
}

TEST(a_binary_may_be_cut_short_while_it_is_recorded_and_read)
{
    shell_ok("cp '%s' original", workload_path("two_phases"));
    struct shell_result result =
        shell_ok("pevkit record -- sh -c 'for size in 0 100 4096 9000 14000; do cp original $size; "
                 "./$size 10 0; truncate -s $size $size; done; ./original 30 0'; "
                 "(while [ -e original ]; do cat original >0; : >0; done) 2>&- & "
                 "for i in 1 2 3 4; do pevkit report --format folded || status=1; done; "
                 "rm original; wait; exit $status");
    assert_contains(result.out, "main;first_phase");
}

/* On a file system without set-user-ID, being unreadable has the same effect. */
static void make_privileged_program(void)
{
    skip_unless_root();
    if (!text_starts_with(read_text_file("/proc/sys/fs/suid_dumpable"), "1"))
        shell_ok("cp '%s' raised; chown 65533 raised; chmod 4711 raised",
                 workload_path("two_phases"));
    else
        skip_because("with fs.suid_dumpable=1 the kernel keeps the events");
}

TEST(a_setuid_command_is_named_and_never_counted_as_zero)
{
    make_privileged_program();
    const char *const commands[] = {"stat ./raised 1 0", "stat -e faults ./raised 1 0",
                                    "stat env ./raised 1 0",
                                    "stat -e faults sh -c './raised 600 0; true'"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct shell_result result = shell_unprivileged("pevkit %s", commands[i]);
        assert_int_equal(result.status, 0);
        assert_contains(result.err, "set-user-ID");
        assert_contains(result.err, "<not counted>");
    }
    assert_contains(shell_unprivileged("pevkit record sh -c './raised 1 0; true'").err,
                    "'raised' and all that it starts are not measured");
    assert_contains(shell_ok("pevkit report").err, "'raised'");
}

#define CPU_1 "/sys/devices/system/cpu/cpu1/online"
#define OFF_AND_ON "sh -c 'echo 0 >" CPU_1 "; echo 1 >" CPU_1 "; taskset 2 two_phases 100 0'"

TEST(guest_a_cpu_may_go_offline_and_come_back)
{
    skip_unless_in_guest();
    const char *gap = "CPU 1 went offline";
    assert_contains(shell_ok("pevkit record -a -F 50 --call-graph none " OFF_AND_ON).err, gap);
    struct shell_result result = shell_ok("pevkit stat -a -A -e cpu-clock " OFF_AND_ON);
    assert_contains(result.err, gap);
    assert_true(strstr(result.err, "<not counted>") > strstr(result.err, "CPU1 "));
    /* A task's events survive it. */
    assert_lacks(shell_ok("pevkit record -F 200 --call-graph none " OFF_AND_ON).err, gap);
    assert_contains(shell_ok("pevkit script").out, "first_phase");
    assert_contains(shell_ok("echo 0 >" CPU_1 "; pevkit record sh -c 'echo 1 >" CPU_1 "'").err,
                    "CPU 1 came online after the start");
}

TEST(bare_guest_a_cgroup_without_the_controller_is_explained)
{
    if (!text_equal(getenv("PEVKIT_GUEST") ?: "", "x86-64-bare"))
        skip_because("it needs the x86-64-bare guest");
    const char *count = "pevkit stat -G new -e cpu-clock true";
    assert_contains(shell("mkdir /sys/fs/cgroup/new; %s", count).err, "echo +pids");
    shell_ok("echo +pids >/sys/fs/cgroup/cgroup.subtree_control; %s", count);
}

TEST_MAIN(CASE(bare_guest_a_cgroup_without_the_controller_is_explained),
          CASE(storms_of_threads_and_forks_are_measured),
          CASE(every_descriptor_limit_gives_a_result_or_names_the_cause),
          CASE(a_low_soft_limit_stops_nothing_and_stays_the_commands),
          CASE(a_tiny_ring_at_the_highest_rate_is_not_polled),
          CASE(guest_rings_that_come_out_small_get_a_smaller_copy),
          CASE(samples_and_losses_add_up_to_the_count), CASE(a_burst_of_hits_is_recorded_whole),
          CASE(record_takes_a_filter),
          CASE(a_binary_may_be_cut_short_while_it_is_recorded_and_read),
          CASE(a_setuid_command_is_named_and_never_counted_as_zero),
          CASE(guest_a_cpu_may_go_offline_and_come_back))
