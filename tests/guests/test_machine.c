/* The guests are what the other tests take them for. */
#include "object/libdw.h"
#include "support/shell.h"
#include <linux/perf_event.h>
#include <sys/syscall.h>

static const char paranoid[] = "/proc/sys/kernel/perf_event_paranoid";

TEST(a_test_may_set_a_sysctl)
{
    set_sysctl_in_guest("kernel/perf_event_paranoid", -1);
    assert_string_equal(read_text_file(paranoid), "-1\n");
}

TEST(the_next_test_finds_the_default)
{
    skip_unless_in_guest();
    assert_string_equal(read_text_file(paranoid), "2\n");
}

TEST(the_system_is_ready)
{
    skip_unless_in_guest();
    shell_ok("test -f /sys/fs/cgroup/cgroup.procs && test -c /dev/null");
    assert_string_equal(shell_unprivileged("id -un").out, "nobody\n");
    assert_contains(shell_unprivileged("pevkit --version").out, "pevkit");
    assert_ok(libdw_load());
}

TEST(the_processors_are_as_named)
{
    skip_unless_in_guest();
    const char *guest = getenv("PEVKIT_GUEST");
    bool two = strcmp(guest, "arm64-smp") == 0 || strcmp(guest, "x86-64") == 0;
    assert_int_equal(sysconf(_SC_NPROCESSORS_ONLN), two ? 2 : 1);

    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE, .size = sizeof attr, .config = PERF_COUNT_HW_INSTRUCTIONS};
    AUTO_CLOSE int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    assert_int_equal(counter >= 0, strcmp(guest, "x86-64") != 0);
}

TEST_MAIN(CASE(a_test_may_set_a_sysctl), CASE(the_next_test_finds_the_default),
          CASE(the_system_is_ready), CASE(the_processors_are_as_named))
