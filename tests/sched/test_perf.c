/* perf's recordings and tables beside ours. PERF names a second perf. */
#include "sched/latency.h"
#include <math.h>

/* Prints a line for each of pong's turns: its end, then the time off, delay and run in us. */
#define TURNS                                                                                      \
    "awk '$3 ~ /^pong/ { printf \"%%s %%.0f %%.0f %%.0f\\n\", $1, $4 * 1e3, $5 * 1e3, $6 * 1e3 }'"

static void assert_same_history(const char *perf)
{
    const char *theirs = shell_ok("%s sched timehist | " TURNS, perf).out;
    const char *ours = shell_ok("pevkit sched timehist | " TURNS).out;
    size_t turns = 0;
    size_t same = 0;
    for (char *rest = format("%s", ours), *line; (line = strtok_r(rest, "\n", &rest)); turns++) {
        /* perf 6.1 shows no delay after a preemption. */
        char *delay = strchr(strchr(line, ' ') + 1, ' ');
        same += strstr(theirs, format("%s\n", line)) ||
                strstr(theirs, format("%.*s 0%s\n", (int)(delay - line), line, strrchr(line, ' ')));
    }
    /* They differ around breaks, which perf sums over. */
    assert_true(turns >= 150);
    assert_true(same >= turns * 9 / 10);
}

static void assert_same_delays(const char *perf)
{
    const json_t *pong = target_named(read_latency(), "pong");
    char *row =
        format("%s", shell_ok("%s sched latency -p | awk '/ pong:/ { print $6, $13 }'", perf).out);
    int64_t count = strtoll(row, &row, 10);
    double longest_ns = strtod(row, NULL) * 1e6;
    const json_t *delays = json_object_get(pong, "delays");
    assert_true(count > 0);
    /* perf 6.1 records sched_waking but does not read it, and so counts only preemptions. */
    bool sees_wakeups = count > number(pong, "forced_switches") + 1;
    assert_true(llabs(count - (sees_wakeups ? number(delays, "count")
                                            : number(pong, "forced_switches"))) <= 30);
    if (sees_wakeups && number(pong, "unknown_ns") == 0 && number(pong, "unsplit_ns") == 0)
        assert_true(fabs(longest_ns - (double)number(delays, "max_ns")) <= 1000);
}

static void agree_with(const char *perf)
{
    skip_unless_root();
    skip_unless_installed(perf);
    shell_ok("%s sched record -N -B --no-bpf-event -- scheduled bounce", perf);
    assert_same_history(perf);
    assert_same_delays(perf);
    shell_ok("pevkit sched record -- scheduled bounce");
    assert_same_history(perf);
    assert_same_delays(perf);
}

TEST(the_systems_perf_agrees_on_its_file_and_ours)
{
    agree_with("perf");
}

TEST(a_second_perf_agrees_on_its_file_and_ours)
{
    const char *perf = getenv("PERF");
    if (!perf)
        skip_because("PERF does not name a second perf");
    agree_with(perf);
}

TEST_MAIN(CASE(the_systems_perf_agrees_on_its_file_and_ours),
          CASE(a_second_perf_agrees_on_its_file_and_ours))
