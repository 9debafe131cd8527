/* Opening named events on the real kernel, and listing them. */
#include "event/open.h"
#include "kernel/identity.h"
#include "kernel/sysctl.h"
#include "kernel/tracefs.h"
#include "support/shell.h"
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

static const struct event_place own_thread = {.pid = 0, .cpu = -1, .group_fd = -1};

struct opened {
    struct event_specs specs;
    struct pevkit_notices notices;
    struct perf_event_attr *attr;
    int fd;
};

static void opened_deinit(struct opened *event)
{
    close_and_forget(&event->fd);
    event_specs_deinit(&event->specs);
    pevkit_notices_deinit(&event->notices);
}
DEFINE_AUTO_VALUE(opened)

static struct opened prepare(const char *name)
{
    struct opened event = {.fd = -1};
    assert_ok(event_parse(name, &event.specs));
    event.attr = &event.specs.list.items[0].attr;
    return event;
}

static struct pevkit_error *open_prepared(struct opened *event)
{
    return event_open(event->specs.list.items, &own_thread, &event->notices, &event->fd);
}

static uint64_t count_of(const struct opened *event)
{
    uint64_t count = 0;
    assert_int_equal(read(event->fd, &count, sizeof count), sizeof count);
    return count;
}

static void regain_root(__attribute__((unused)) void *unused)
{
    assert_int_equal(seteuid(0), 0);
}

static void drop_privilege_until_test_ends(void)
{
    if (sysctl_number("kernel/perf_event_paranoid", 0) != 2)
        skip_because("perf_event_paranoid is not 2");
    if (geteuid() == 0) {
        assert_int_equal(seteuid(65534), 0);
        until_test_ends("", regain_root);
    }
}

TEST(a_filter_selects_hits)
{
    skip_unless_root();
    AUTO(opened) struct opened event = prepare("syscalls:sys_enter_close(fd == 9999)");
    assert_ok(open_prepared(&event));
    for (int i = 0; i < 10; i++)
        close(9997 + i % 5);
    assert_int_equal(count_of(&event), 2);
    AUTO(opened) struct opened wrong = prepare("syscalls:sys_enter_close(descriptor == 1)");
    assert_fails(open_prepared(&wrong), PEVKIT_ERROR_USAGE, ", fd.");
}

__attribute__((noinline)) static int probed_function(int value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

TEST(uprobes_count_calls)
{
    skip_unless_root();
    AUTO(opened) struct opened calls = prepare("uprobe:libc:getppid");
    AUTO(opened) struct opened returns = prepare("uretprobe:/proc/self/exe:probed_function");
    assert_ok(open_prepared(&calls));
    assert_ok(open_prepared(&returns));
    for (int i = 0; i < 7; i++)
        probed_function(getppid());
    assert_int_equal(count_of(&calls), 7);
    assert_int_equal(count_of(&returns), 7);
    assert_fails(event_parse("uprobe:libc:maloc", &calls.specs), PEVKIT_ERROR_NOT_FOUND,
                 "'malloc'");
    assert_fails(event_parse("uprobe:libnone:f", &calls.specs), PEVKIT_ERROR_NOT_FOUND, "library");
    assert_fails(event_parse("uprobe:libc", &calls.specs), PEVKIT_ERROR_USAGE, "a function");
    assert_fails(event_parse("uprobe:libc:memchr", &calls.specs), PEVKIT_ERROR_USAGE, "chooses");
}

TEST(an_inherited_uprobe_lets_children_fork_and_leaves_nothing)
{
    skip_unless_root();
    {
        AUTO(opened) struct opened event = prepare("uprobe:libc:sync_file_range");
        event.attr->inherit = 1;
        assert_ok(open_prepared(&event));
        assert_string_equal(shell_ok("(echo one); (echo two)").out, "one\ntwo\n");
    }
    {
        AUTO(opened) struct opened event = prepare("uprobe:/proc/self/exe:probed_function");
        event.attr->inherit = 1;
        assert_ok(open_prepared(&event));
        pid_t child = fork();
        probed_function(child);
        if (child == 0)
            _exit(0);
        assert_int_equal(waitpid(child, NULL, 0), child);
        assert_int_equal(count_of(&event), 2);
    }
    AUTO(buffer) struct buffer definitions = {0};
    assert_ok(tracefs_read("uprobe_events", &definitions));
    assert_lacks(buffer_text(&definitions), format("pevkit_%d/", getpid()));
}

/* On one CPU, the inner shell and each of its children would swap their events. */
TEST(an_inherited_uprobe_outlives_the_children_of_its_process)
{
    skip_unless_root();
    const char *said =
        shell_ok("echo 'for i in $(seq 50); do (cd .); cd .; done' >inner; "
                 "taskset -c %d pevkit stat -x, -e uprobe:libc:chdir -- sh -c 'sh inner; true'",
                 sched_getcpu())
            .err;
    if (strstr(said, "before Linux 6.12"))
        skip_because("this kernel cannot keep a uprobe with its task");
    assert_contains(said, "100,,uprobe:libc:chdir");
}

TEST(a_recorded_uprobe_keeps_its_format)
{
    skip_unless_root();
    shell_ok("pevkit record -e uprobe:libc:malloc -o calls.data -- true && "
             "grep -q __probe_ip calls.data");
}

TEST(without_privilege_only_honest_events_fall_back)
{
    drop_privilege_until_test_ends();
    AUTO(opened) struct opened faults = prepare("faults/period=1/");
    faults.attr->sample_type = PERF_SAMPLE_CALLCHAIN;
    assert_ok(open_prepared(&faults));
    assert_true(faults.attr->exclude_kernel);
    assert_int_equal(pevkit_notices_get(&faults.notices, 0)->kind, PEVKIT_NOTICE_USER_ONLY);
    AUTO(opened) struct opened typed = prepare("faults:uk");
    assert_fails(open_prepared(&typed), PEVKIT_ERROR_PERMISSION, "perf_event_paranoid=1");
    AUTO(opened) struct opened switches = prepare("cs");
    assert_fails(open_prepared(&switches), PEVKIT_ERROR_PERMISSION, "needs kernel mode");
    AUTO(opened) struct opened absent = prepare("software/config=999/");
    assert_fails(open_prepared(&absent), PEVKIT_ERROR_UNSUPPORTED, "(ENOENT)");
    assert_false(absent.attr->exclude_kernel);
}

TEST(the_rate_is_lowered_with_a_notice)
{
    AUTO(opened) struct opened event = prepare("cpu-clock/freq=900000000/u");
    event.attr->disabled = 1;
    assert_ok(open_prepared(&event));
    assert_in_range(event.attr->sample_freq, 1, 899999999);
    assert_int_equal(pevkit_notices_get(&event.notices, 0)->kind, PEVKIT_NOTICE_REDUCED);
}

TEST(the_descriptor_limit_is_raised)
{
    AUTO(opened) struct opened event = prepare("faults:u");
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    struct pevkit_error *error = open_prepared(&event);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_ok(error);
}

TEST(arm64_counters_open_by_every_kind_of_name)
{
    skip_unless_in_guest();
    if (HOST_ARCHITECTURE != PEVKIT_ARCHITECTURE_ARM64)
        skip_because("only the arm64 guests have counters");
    static const char *const names[] = {"instructions:uP", "r8:u", "inst_retired:u",
                                        "arm_ac57::INST_RETIRED:u"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(opened) struct opened event = prepare(names[i]);
        assert_ok(open_prepared(&event));
        for (int call = 0; call < 10000; call++)
            probed_function(call);
        assert_in_range(count_of(&event), 40000, 200000);
    }
    const char *listed = shell_ok("pevkit list hw cpu").out;
    assert_contains(listed, "  instructions ");
    assert_contains(listed, "arm_ac57::INST_RETIRED");
    assert_lacks(listed, "bus-cycles");
}

TEST(list_selects_by_kind_glob_and_part)
{
    const char *text = shell_ok("pevkit list sw").out;
    assert_contains(text, "software:\n  cpu-clock ");
    assert_lacks(text, "mem:");
    json_t *events = json_object_get(
        parse_json(shell_ok("pevkit list 'm??or-faults' TASK-CL --format json").out), "events");
    assert_int_equal(json_array_size(events), 3);
    assert_string_equal(json_string_value(json_object_get(json_array_get(events, 0), "name")),
                        "task-clock");
    assert_contains(shell_ok("pevkit list no-such-thing").err, "no such event");
}

TEST(list_shows_what_opens_for_this_user)
{
    skip_unless_root();
    if (sysctl_number("kernel/perf_event_paranoid", 0) != 2)
        skip_because("perf_event_paranoid is not 2");
    const char *all = shell_ok("pevkit list").out;
    assert_contains(all, "\n  sched:sched_switch\n");
    assert_contains(all, "uprobe:FILE");
    struct shell_result limited = shell_unprivileged("pevkit list");
    assert_contains(limited.out, "page faults (or faults) [user mode only]");
    assert_contains(limited.out, "(or cs) [counting only]");
    assert_lacks(limited.out, "cgroup-switches");
    assert_lacks(all, "counting only");
    assert_lacks(limited.out, "uprobe:");
    assert_contains(limited.err, "left out of tracepoint");
}

TEST_MAIN(CASE(a_filter_selects_hits), CASE(uprobes_count_calls),
          CASE(an_inherited_uprobe_lets_children_fork_and_leaves_nothing),
          CASE(an_inherited_uprobe_outlives_the_children_of_its_process),
          CASE(a_recorded_uprobe_keeps_its_format),
          CASE(without_privilege_only_honest_events_fall_back),
          CASE(the_rate_is_lowered_with_a_notice), CASE(the_descriptor_limit_is_raised),
          CASE(arm64_counters_open_by_every_kind_of_name), CASE(list_selects_by_kind_glob_and_part),
          CASE(list_shows_what_opens_for_this_user))
