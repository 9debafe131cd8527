#include "kernel/pmu.h"
#include "kernel/sysctl.h"
#include "support/shell.h"

#define DOCTOR "pevkit doctor --format json"

static const char *field(struct shell_result result, const char *id, const char *key)
{
    assert_int_equal(result.status, 0);
    size_t index;
    json_t *ability;
    json_t *abilities = json_object_get(parse_json(result.out), "abilities");
    json_array_foreach(abilities, index, ability) {
        if (text_equal(json_string_value(json_object_get(ability, "id")), id))
            return json_string_value(json_object_get(ability, key)) ?: "";
    }
    fail_msg("there is no '%s'", id);
    return "";
}

#define assert_works(result, id, answer)                                                           \
    assert_string_equal(field((result), (id), "works"), (answer))

static void assert_fits_a_screen(struct shell_result result)
{
    size_t lines = 0;
    for (const char *line = result.out; *line; line += strcspn(line, "\n") + 1, lines++)
        assert_in_range(strcspn(line, "\n"), 1, 80);
    assert_in_range(lines, 10, 24);
}

TEST(root_can_do_what_the_machine_can)
{
    skip_unless_root();
    static const char *const ids[] = {"software-counters", "sampling",     "kernel-stacks",
                                      "tracepoints",       "watchpoints",  "whole-system",
                                      "attaching",         "locked-memory"};
    const char *mounts = read_text_file("/proc/self/mounts");
    struct shell_result result = shell(DOCTOR);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        assert_works(result, ids[i], "yes");
    AUTO(name_list) struct name_list cores = {0};
    assert_ok(pmu_list_cores(&cores));
    if (cores.list.count == 0)
        assert_contains(field(result, "hardware-counters", "detail"), "no hardware counters");
    assert_string_equal(read_text_file("/proc/self/mounts"), mounts);
    assert_string_equal(shell_ok("ls").out, "");
}

TEST(nobody_is_told_how_to_get_the_rest)
{
    if (sysctl_number("kernel/perf_event_paranoid", 0) != 2)
        skip_because("perf_event_paranoid is not 2");
    struct shell_result result = shell_unprivileged(DOCTOR);
    assert_works(result, "sampling", "yes");
    assert_works(result, "watchpoints", "yes");
    assert_contains(field(result, "kernel-stacks", "remedy"), "perf_event_paranoid=1");
    assert_contains(field(result, "whole-system", "remedy"), "perf_event_paranoid=0");
    assert_contains(field(result, "tracepoints", "remedy"), "perf_event_paranoid=-1");
    struct shell_result text = shell_unprivileged("ulimit -l 64; pevkit doctor");
    assert_fits_a_screen(text);
    /* A command that is broken over two lines cannot be pasted. */
    assert_lacks(text.out, "mode=750\n");
    assert_lacks(text.out, " tracefs\n");
}

TEST(a_seccomp_filter_is_named_once)
{
    struct shell_result result = shell("opener blocked " DOCTOR);
    assert_works(result, "software-counters", "no");
    assert_contains(field(result, "software-counters", "detail"), "seccomp");
    assert_works(result, "sampling", "partly");
    assert_contains(field(result, "sampling", "detail"), "ptrace");
    result = shell("opener blocked pevkit doctor");
    assert_null(strstr(strstr(result.out, "seccomp") + 1, "seccomp"));
    assert_fits_a_screen(result);
}

TEST(guest_paranoid_levels)
{
    for (long level = -1; level <= 4; level++) {
        set_sysctl_in_guest("kernel/perf_event_paranoid", level);
        struct shell_result result = shell_unprivileged(DOCTOR);
        assert_works(result, "software-counters", level <= 2 ? "yes" : "no");
        assert_works(result, "sampling", level <= 2 ? "yes" : "partly");
        assert_works(result, "kernel-stacks", level <= 1 ? "yes" : "no");
        assert_works(result, "whole-system", level <= 0 ? "yes" : "no");
        if (level < 3)
            continue;
        assert_contains(field(result, "software-counters", "detail"), "Debian");
        assert_contains(field(result, "whole-system", "remedy"), "paranoid=0");
        assert_fits_a_screen(shell_unprivileged("pevkit doctor"));
    }
}

TEST(guest_remedies_work)
{
    set_sysctl_in_guest("kernel/perf_event_paranoid", 2);
    set_sysctl_in_guest("kernel/perf_event_mlock_kb", 516);
    set_sysctl_in_guest("kernel/yama/ptrace_scope", 1);
    struct shell_result result = shell_unprivileged("ulimit -l 64; " DOCTOR);
    assert_works(result, "attaching", "partly");
    assert_works(result, "locked-memory", "partly");
    static const char *const ids[] = {"attaching", "locked-memory"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *command = strstr(field(result, ids[i], "remedy"), "sysctl");
        assert_non_null(command);
        shell_ok("%.*s", (int)strcspn(command, "'"), command);
        assert_works(shell_unprivileged("ulimit -l 64; " DOCTOR), ids[i], "yes");
    }
    shell_ok("%s", strstr(field(result, "tracepoints", "remedy"), "mount -"));
    result = shell_unprivileged(DOCTOR);
    shell_ok("umount /sys/kernel/tracing; mount -t tracefs -o gid=0,mode=700 tracefs "
             "/sys/kernel/tracing; umount /sys/kernel/tracing");
    assert_works(result, "tracepoints", "yes");
}

TEST(guest_hidden_kernel_names)
{
    set_sysctl_in_guest("kernel/kptr_restrict", 2);
    assert_contains(field(shell(DOCTOR), "kernel-stacks", "remedy"), "kptr_restrict=0");
}

TEST(arm64_counters_and_user_reads)
{
    if (sysctl_number("kernel/perf_user_access", -1) < 0)
        skip_because("only arm64 has kernel.perf_user_access");
    set_sysctl_in_guest("kernel/perf_user_access", 0);
    struct shell_result result = shell_unprivileged(DOCTOR);
    assert_works(result, "hardware-counters", "yes");
    assert_contains(field(result, "sampling", "detail"), "on cycles");
    assert_contains(field(result, "user-reads", "remedy"), "perf_user_access=1");
    set_sysctl_in_guest("kernel/perf_user_access", 1);
    assert_works(shell_unprivileged(DOCTOR), "user-reads", "yes");
}

TEST_MAIN(CASE(root_can_do_what_the_machine_can), CASE(nobody_is_told_how_to_get_the_rest),
          CASE(a_seccomp_filter_is_named_once), CASE(guest_paranoid_levels),
          CASE(guest_remedies_work), CASE(guest_hidden_kernel_names),
          CASE(arm64_counters_and_user_reads))
