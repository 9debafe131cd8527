/* The whole suite, against the verdicts that docs/verdicts.md records for this platform. */
#include "check/suite.h"
#include "kernel/perf_call.h"
#include <fnmatch.h>

#define PAGE "docs/verdicts.md"

static const char *const platforms[] = {"x86-64", "arm64", "ppc64le"};

/* A row of the page's table: "| `PATTERN`, `PATTERN` | KVM | x86-64 | arm64 | ppc64le | why |". */
struct row {
    const char *patterns;
    const char *cell;
};

struct table {
    struct row rows[100];
    size_t count;
};

static struct table read_column(size_t column)
{
    struct table table = {0};
    char *rest = format("%s", read_text_file(source_path(PAGE)));
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!text_starts_with(line, "| `"))
            continue;
        assert_true(table.count < COUNT_OF(table.rows));
        struct row *row = &table.rows[table.count++];
        strsep(&line, "|");
        row->patterns = strsep(&line, "|");
        for (size_t i = 0; i <= column; i++)
            row->cell = strsep(&line, "|");
        assert_non_null(row->cell);
    }
    return table;
}

/* The first row that names the check and has something in this column decides. */
static const char *recorded(const struct table *table, const char *id)
{
    for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
        char *rest = format("%s", row->patterns);
        for (char *pattern; (pattern = strsep(&rest, "`, "));)
            if (fnmatch(pattern, id, 0) == 0 && row->cell[strspn(row->cell, " ")])
                return row->cell;
    }
    return "pass";
}

static const char *ids_recorded_as(const struct table *table, const char *verdict, const char *lead)
{
    const char *ids = "";
    char *rest = format("%s", shell_ok("pevkit check --list | cut -d' ' -f1").out);
    for (char *id; (id = strsep(&rest, "\n")) && *id;)
        if (strstr(recorded(table, id), verdict))
            ids = format("%s %s%s", ids, lead, id);
    return ids;
}

static void assert_as_recorded(const struct table *table, struct shell_result result)
{
    size_t index;
    json_t *check;
    size_t differences = 0;
    bool any_failed = false;
    json_t *checks = checks_of(result);
    json_array_foreach(checks, index, check) {
        const char *id = member_text(check, "id");
        const char *detail = member_text(check, "detail");
        const char *status = member_text(check, "status");
        const char *verdict = text_starts_with(detail, "timed out") ? "time-out" : status;
        const char *expected = recorded(table, id);
        any_failed |= text_equal(status, "fail");
        if (strstr(expected, verdict))
            continue;
        print_message("%s: recorded '%s', observed '%s': %s\n", id, expected, verdict, detail);
        differences++;
    }
    assert_int_equal(differences, 0);
    assert_int_equal(result.status, any_failed);
}

static struct table table_of_this_guest(void)
{
    skip_unless_in_guest();
    for (size_t i = 0; i < COUNT_OF(platforms); i++)
        if (text_equal(getenv("PEVKIT_GUEST"), platforms[i]))
            return read_column(1 + i);
    fail_msg(PAGE " has no column for this guest");
    return (struct table){0};
}

TEST(guest_gives_the_recorded_verdicts)
{
    struct table table = table_of_this_guest();
    if (text_equal(getenv("PEVKIT_GUEST"), "arm64"))
        set_sysctl_in_guest("kernel/perf_user_access", 1);
    /* As a service manager would. Until then, new cgroups have no perf_event controller. */
    shell_ok("echo +pids >/sys/fs/cgroup/cgroup.subtree_control");
    /*
     * The first such event patches the kernel's code, and the last puts it back. QEMU is slow at
     * that, and with two CPUs can leave one of them stuck.
     */
    struct perf_event_attr held = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .disabled = 1};
    AUTO_CLOSE int holder = perf_call_open(&held, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    const char *hangs = ids_recorded_as(&table, "time-out", "");
    assert_as_recorded(&table, shell("pevkit check --timeout 120 --format json %s %s",
                                     ids_recorded_as(&table, "not run", "--exclude="),
                                     ids_recorded_as(&table, "time-out", "--exclude=")));
    /* With instruction counting, that little of the guest's time is a second of ours. */
    if (*hangs)
        assert_as_recorded(&table, shell("pevkit check --timeout 20ms --format json %s", hangs));
}

/* Returns how many passed. */
static size_t assert_no_failure_and_reasons_for_skips(struct shell_result result)
{
    size_t index;
    json_t *check;
    size_t passed = 0;
    json_t *checks = checks_of(result);
    json_array_foreach(checks, index, check) {
        const char *status = member_text(check, "status");
        if (text_equal(status, "fail"))
            fail_msg("%s: %s", member_text(check, "id"), member_text(check, "detail"));
        if (text_equal(status, "skip"))
            assert_string_not_equal(member_text(check, "detail"), "");
        passed += text_equal(status, "pass");
    }
    assert_int_equal(result.status, 0);
    return passed;
}

TEST(guest_skips_what_each_paranoid_level_forbids)
{
    /* One check for each thing that a level takes away, and the checks of the levels themselves. */
    const char *run = "pevkit check --timeout 120 --format json permission software.whole-cpu "
                      "software.exclude-user software.dummy";
    static const size_t passes[] = {7, 8, 7, 6, 0};
    for (long level = -1; level <= 3; level++) {
        set_sysctl_in_guest("kernel/perf_event_paranoid", level);
        assert_int_equal(assert_no_failure_and_reasons_for_skips(shell_unprivileged("%s", run)),
                         passes[level + 1]);
    }
    const char *everything = "pevkit check --timeout 120 --format json";
    assert_int_equal(assert_no_failure_and_reasons_for_skips(shell_unprivileged("%s", everything)),
                     0);
}

static const char *machine_state(void)
{
    return shell("cat /proc/sys/kernel/perf_event_paranoid /proc/sys/kernel/perf_event_mlock_kb "
                 "/proc/self/mounts; ls -A")
        .out;
}

TEST(this_machine_passes_and_is_left_as_it_was)
{
    assert_checks_pass("size.zero");
    const char *before = machine_state();
    struct shell_result result = shell("TMPDIR=$PWD pevkit check --timeout 120 --format json");
    assert_true(assert_no_failure_and_reasons_for_skips(result) >= 100);
    assert_string_equal(machine_state(), before);
}

TEST(this_machine_passes_without_privilege)
{
    size_t passed = assert_no_failure_and_reasons_for_skips(shell_unprivileged(
        "pevkit check --timeout 120 --format json --exclude watch.range --exclude watch.count"));
    if (passed == 0)
        skip_because("a user without privilege may open no event here");
    assert_true(passed >= 100);
}

TEST_MAIN(CASE(guest_gives_the_recorded_verdicts),
          CASE(guest_skips_what_each_paranoid_level_forbids),
          CASE(this_machine_passes_and_is_left_as_it_was),
          CASE(this_machine_passes_without_privilege))
