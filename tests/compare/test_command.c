/* `pevkit compare` on real commands. Its verdicts are checked on counts, which no load can change.
 */
#include "stat/results.h"

#define COMPARE_COMMAND "pevkit compare -w 0 -r 10 "
#define FEWER "'counted_work faults 1000' "
#define MORE "'counted_work faults 1500' "

static json_t *command_at(const json_t *result, size_t index)
{
    return json_array_get(json_object_get(result, "commands"), index);
}

static json_t *metric_of(const json_t *result, size_t command, const char *name)
{
    size_t index;
    json_t *metric;
    json_array_foreach(json_object_get(command_at(result, command), "metrics"), index, metric)
        if (text_equal(text_in(metric, "name"), name))
            return metric;
    fail_msg("there is no metric '%s'", name);
    return NULL;
}

static double estimate_of(const json_t *metric, const char *key)
{
    return number_in(json_object_get(metric, key), "estimate");
}

static void assert_ends(struct shell_result run, int status, const char *message)
{
    assert_contains(format("%s%s", run.out, run.err), message);
    assert_int_equal(run.status, status);
}

TEST(each_command_is_compared_with_the_first)
{
    json_t *result = parse_json(
        shell_ok(COMPARE_COMMAND "--format json -e faults:u,software/config=999/u " FEWER MORE
                                 "'counted_work faults 10'")
            .out);
    assert_in_range(estimate_of(metric_of(result, 0, "faults:u"), "median"), 1000, 1200);
    assert_in_range(estimate_of(metric_of(result, 1, "faults:u"), "change_percent"), 40, 50);
    assert_string_equal(text_in(metric_of(result, 1, "faults:u"), "verdict"), "higher");
    assert_string_equal(text_in(metric_of(result, 2, "faults:u"), "verdict"), "lower");
    assert_true(estimate_of(metric_of(result, 2, "wall-time"), "median") > 0);
    assert_true(estimate_of(metric_of(result, 2, "cpu-time"), "median") > 0);
    assert_true(
        json_is_null(json_object_get(metric_of(result, 1, "software/config=999/u"), "median")));
}

TEST(runs_are_interleaved_in_changing_order)
{
    shell_ok(
        "pevkit compare -w 2 -r 38 --prepare 'printf . >>log' 'printf a >>log' 'printf b >>log'");
    const char *log = read_text_file("log");
    assert_int_equal(strlen(log), 4 * 40);
    size_t a_first = 0;
    for (; *log; log += 4) {
        assert_true(text_starts_with(log, ".a.b") || text_starts_with(log, ".b.a"));
        a_first += log[1] == 'a';
    }
    assert_in_range(a_first, 1, 39);
}

TEST(a_gate_holds_or_fails)
{
    assert_ends(shell(COMPARE_COMMAND FEWER MORE "--fail-above faults=60%%"), 0, "holds");
    assert_ends(
        shell(COMPARE_COMMAND FEWER MORE "--fail-above faults=60%% --fail-above ' faults = 20 %%'"),
        1, "FAILS");
    assert_ends(shell(COMPARE_COMMAND MORE FEWER "--fail-above faults=-10%%"), 0, "lower");
    assert_ends(shell(COMPARE_COMMAND "true 'counted_work megabytes 30' --fail-above Memory=10%%"),
                1, "peak-memory at most +10% FAILS");
    assert_ends(shell_unprivileged(COMPARE_COMMAND FEWER MORE "--fail-above page-faults=20%%"), 1,
                "FAILS");
}

TEST(a_gate_that_cannot_be_judged_never_passes)
{
    static const char *const cases[][2] = {
        {"true true --fail-above software/config=999/u=5%", "not counted"},
        {"true true --fail-above region:solve:wall-time=5%", "No run gave"},
        {"true true --fail-above wall-time=5% -r 3", "too few runs"},
        {"true false --fail-above wall-time=5%", "'false' failed with status 1"},
        {"true no-such-program --fail-above wall-time=5%", "not found"},
        {"true true --fail-above wal-time=5%", "takes wall-time"},
        {"true true --fail-above wall-time=5", "METRIC=N%"},
        {"true true --fail-above wall-time=nan%", "METRIC=N%"},
        {"true true --fail-above wall-time=5% --ignore-failure", "cannot go with"},
        {"true --fail-above wall-time=5%", "needs a second command"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ends(shell(COMPARE_COMMAND "%s", cases[i][0]), 125, cases[i][1]);
}

TEST(output_is_hidden_unless_asked_for_or_a_command_fails)
{
    write_text_file("talk", "seq 300000; echo said-$1; echo warned >&2; cat; exit $1\n");
    struct shell_result run = shell_ok("echo typed | pevkit compare -w 0 -r 1 'sh talk 0'");
    assert_lacks(run.out, "said");
    assert_string_equal(run.err, "");
    run = shell("pevkit compare 'sh talk 0' 'sh talk 3'");
    assert_ends(run, 3, "300000\nsaid-3\nwarned\npevkit: 'sh talk 3' failed with status 3");
    assert_true(strlen(run.err) < 10000 && !*run.out);
    run = shell_ok("echo typed | pevkit compare -w 0 -r 2 --show-output 'echo said' cat");
    assert_string_equal(run.out, "said\nsaid\n");
    assert_contains(
        run.err, "Medians, of too few runs for intervals. To tell a change from noise, give -r ");
    assert_lacks(run.err, "95%");
    assert_ends(shell(COMPARE_COMMAND "--ignore-failure false"), 0, "10 failed");
    assert_ends(shell("pevkit compare no-such-program"), 127, "not found");
    assert_ends(shell("pevkit compare 'kill $PPID; exec sleep 1000'"), 143, "interrupted");
}

TEST(a_shell_runs_only_what_needs_one)
{
    static const struct {
        const char *text;
        bool in_shell;
    } cases[] = {
        {"printf  [%s] a", true},
        {" printf '[%s]'\ta 'b  $c'd \"e 'f\" '' x=1 ", false},
        {"printf '[%s]' \"$PWD\" a\\ b", true},
        {"printf '[%s]' ~ *", true},
        {"A=1 printenv A", true},
        {"cd /", true},
        {"echo a # b", true},
        {"echo \033[2J", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text_file("line", cases[i].text);
        struct shell_result run =
            shell_ok("pevkit compare -w 0 -r 1 --show-output --format json \"$(cat line)\"");
        assert_string_equal(run.out, shell_ok("sh line").out);
        assert_int_equal(json_is_true(json_object_get(command_at(parse_json(run.err), 0), "shell")),
                         cases[i].in_shell);
    }
    assert_lacks(shell_ok("pevkit compare -r 1 \"$(cat line)\"").out, "\033");
}

TEST(only_a_terminal_gets_the_bar_and_colour)
{
    skip_unless_installed("script");
    const char *line =
        "script -qec \"" COMPARE_COMMAND "-e faults " FEWER MORE "\" /dev/null </dev/null";
    const char *shown = shell_ok("NO_COLOR= TERM=xterm %s", line).out;
    assert_contains(shown, "\r[ ");
    assert_contains(shown, "\033[31mhigher");
    assert_lacks(shell_ok("NO_COLOR=1 TERM=xterm %s", line).out, "\033");
}

TEST(a_saved_baseline_gates_later_runs)
{
    shell_ok(COMPARE_COMMAND "-e faults:u --save base " FEWER);
    const char *saved = read_text_file("base");
    const char *against = COMPARE_COMMAND "--baseline base --fail-above ";
    assert_ends(shell("%sfaults:u=5%% " FEWER, against), 0, "holds");
    assert_ends(shell("%sfaults:u=5%% --save base " MORE, against), 1, "not saved");
    assert_string_equal(read_text_file("base"), saved);
    assert_ends(shell("%sminor-faults=5%% " FEWER, against), 125, "baseline lacks it");

    shell_ok(COMPARE_COMMAND "-e faults:u --save base " FEWER MORE);
    assert_string_equal(read_text_file("base.old"), saved);
    assert_ends(shell("%sfaults:u=5%% " MORE FEWER, against), 0, "holds");
    assert_ends(shell("%sfaults:u=5%% true", against), 125, "lacks 'true'");
    assert_ends(shell("pevkit compare --save no/place 'touch ran'"), 125, "cannot create");
    assert_ends(shell("pevkit compare -o no/place 'touch ran'"), 125, "cannot create");
    assert_int_not_equal(access("ran", F_OK), 0);
}

TEST(counts_with_and_without_the_kernels_share_are_not_compared)
{
    skip_unless_root();
    const char *gates[] = {"faults=5%", "region:load:faults=5%"};
    const char *work = "'region_work load 1000'";
    const char *saving = shell_unprivileged(COMPARE_COMMAND "-e faults --save user %s", work).err;
    if (!strstr(saving, "only user mode"))
        skip_because("every user may count kernel mode here");
    shell_ok(COMPARE_COMMAND "-e faults --save root %s", work);
    for (size_t i = 0; i < COUNT_OF(gates); i++) {
        const char *line = format(COMPARE_COMMAND "%s --fail-above %s --baseline", work, gates[i]);
        assert_ends(shell("%s user", line), 125, "kernel's share");
        assert_ends(shell_unprivileged("%s root", line), 125, "kernel's share");
        assert_ends(shell_unprivileged("%s user", line), 0, "holds");
    }
}

TEST(a_baseline_of_version_1_still_opens)
{
    const char *path = source_path("tests/compare/data/baseline-1.json");
    shell_ok("(printf '\\357\\273\\277'; sed 's/$/\\r/; s/page-faults:u/ & /' %s) >windows", path);
    const char *const files[] = {path, "windows"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        json_t *result = parse_json(
            shell_ok(COMPARE_COMMAND "--format json -e page-faults:u --baseline %s " MORE, files[i])
                .out);
        assert_true(estimate_of(metric_of(result, 0, "page-faults:u"), "reference_median") == 1050);
        assert_string_equal(text_in(metric_of(result, 0, "page-faults:u"), "verdict"), "higher");
    }
}

TEST(pevkits_own_memory_is_no_regression)
{
    shell_ok(COMPARE_COMMAND "--save base counted_work");
    /* Long options swell pevkit before it forks. */
    struct shell_result run =
        shell("e=$(printf %%100000s); for i in $(seq 8); do set -- \"$@\" --fail-above "
              "\"memory$e=5%%\" ; done; " COMPARE_COMMAND "--baseline base \"$@\" counted_work");
    assert_contains(run.out, "too small to measure");
    assert_int_not_equal(run.status, 1);
}

TEST(a_damaged_baseline_is_refused)
{
    static const char *const cases[][2] = {
        {"s/\"version\": 1/\"version\": 2/", "version is not 1"},
        {"s/pevkit-baseline/other/", "not written by"},
        {"s/1052/-1052/", "value 5 of 'page-faults:u'"},
        {"s/1052/\"1052\"/", "value 5 of 'page-faults:u'"},
        {"s/1052, //", "9 values for 10 runs"},
        {"s/cpu-time/page-faults:u/", "twice"},
        {"s/\"runs\": 10/\"runs\": 1e30/", "needs from 1 to"},
        {"s/\"unit\"/\"units\"/", "damaged"},
        {"12,$d", "not JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ends(shell("sed '%s' %s >base; pevkit compare --baseline base true", cases[i][0],
                          source_path("tests/compare/data/baseline-1.json")),
                    125, cases[i][1]);
    assert_int_equal(shell("pevkit compare --baseline /dev/zero true").status, 125);
}

TEST(regions_are_metrics_too)
{
    const char *before = "'region_work load 1000 so/lve 300' ";
    const char *after = "'region_work load 700 so/lve 600' ";
    const char *gate = COMPARE_COMMAND "-e faults:u --fail-above 'region:load";
    assert_ends(shell("%s:faults:u=20%%' --save base %s%s", gate, before, after), 0, "holds");
    assert_ends(shell("%s/so\\/lve:faults:u=20%%' %s%s", gate, before, after), 1, "FAILS");
    assert_ends(shell("%s/so\\/lve:faults:u=20%%' --baseline base %s", gate, after), 0, "holds");
    assert_ends(shell("%s:minor-faults:u=20%%' %s%s", gate, before, after), 0, "holds");
    assert_ends(shell("%s:wall-time=20%%' %s true", gate, before), 125, "not counted");
    json_t *result = parse_json(
        shell_ok("PEVKIT_REGIONS_EVENTS=minor-faults:u pevkit compare -r 1 --format json "
                 "'region_work a 1000; region_work a 2000'")
            .out);
    assert_in_range(estimate_of(metric_of(result, 0, "region:a:minor-faults:u"), "median"), 3000,
                    3200);
}

TEST_MAIN(CASE(each_command_is_compared_with_the_first),
          CASE(runs_are_interleaved_in_changing_order), CASE(a_gate_holds_or_fails),
          CASE(a_gate_that_cannot_be_judged_never_passes),
          CASE(output_is_hidden_unless_asked_for_or_a_command_fails),
          CASE(a_shell_runs_only_what_needs_one), CASE(only_a_terminal_gets_the_bar_and_colour),
          CASE(a_saved_baseline_gates_later_runs),
          CASE(counts_with_and_without_the_kernels_share_are_not_compared),
          CASE(a_baseline_of_version_1_still_opens), CASE(pevkits_own_memory_is_no_regression),
          CASE(a_damaged_baseline_is_refused), CASE(regions_are_metrics_too))
