/* Where `record` puts its recording, and what the file holds. */
#include "support/shell.h"
#include <pevkit.h>
#include <signal.h>
#include <sys/stat.h>

#define RECORD "pevkit record -e cpu-clock "
#define WHOLE_STACK ";main;first_phase"

static const char *folded(const char *path)
{
    return shell_ok("pevkit report --format folded -i '%s'", path).out;
}

TEST(the_file_is_private_and_the_earlier_one_is_kept)
{
    write_text_file("perf.data", "earlier");
    shell_ok("umask 0; " RECORD "true");
    struct stat status;
    assert_int_equal(stat("perf.data", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_string_equal(read_text_file("perf.data.old"), "earlier");
}

TEST(a_run_that_never_starts_changes_nothing)
{
    write_text_file("perf.data", "earlier");
    assert_int_equal(shell(RECORD "no-such-program").status, 127);
    assert_int_equal(shell("pevkit record -e no-such-event true").status, 125);
    assert_int_equal(shell(RECORD "-o missing/perf.data touch ran").status, 125);
    assert_string_equal(shell_ok("ls").out, "perf.data\n");
    assert_string_equal(read_text_file("perf.data"), "earlier");
}

TEST(only_a_regular_file_is_renamed)
{
    shell_ok("mkfifo pipe; cat pipe >copy & " RECORD "-o pipe two_phases 50 0; wait; test -p pipe");
    assert_contains(folded("copy"), WHOLE_STACK);
    shell_ok("echo earlier >real; ln -s real link; " RECORD "-o link true; test -L link");
    assert_string_equal(shell_ok("ls").out, "copy\nlink\npipe\nreal\nreal.old\n");
    shell_ok("ln -s missing dangling; " RECORD "-o dangling true; test -L dangling -a -s missing");
    shell_ok("test ! -e missing.old");
}

TEST(no_file_takes_the_place_of_a_closed_stream)
{
    shell_ok(RECORD
             "sh -c 'two_phases 50 0; test ! -e /proc/$$/fd/0 -a ! -e /proc/$$/fd/2' <&- 2>&-");
    assert_contains(folded("perf.data"), WHOLE_STACK);
    assert_lacks(shell_ok("pevkit report").err, "truncated");
    assert_int_equal(shell("pevkit report >&-").status, 125);
}

TEST(the_name_expands_host_pid_and_rank)
{
    shell_ok("PMI_RANK=7 sh -c 'echo $$ >pid; exec " RECORD "-o %%h.%%p.%%r.%%%% true'; "
             "test -f \"$(uname -n).$(cat pid).7.%%\"");
    assert_contains(shell(RECORD "-o rank%%r true").err, "no launcher has set a rank");
}

TEST(a_piped_recording_sends_the_commands_output_to_stderr)
{
    struct shell_result result =
        shell_ok(RECORD "-o - two_phases 50 0 | pevkit report -i - --format folded");
    assert_contains(result.out, WHOLE_STACK);
    assert_contains(result.err, "started\n");
}

TEST(names_outlive_the_binary)
{
    shell_ok("cp '%s' program; " RECORD "./program 50 0", workload_path("two_phases"));
    shell_ok("cp '%s' program", workload_path("busy_pool"));
    assert_contains(folded("perf.data"), WHOLE_STACK);
    shell_ok("rm program");
    assert_contains(folded("perf.data"), WHOLE_STACK);
}

static bool has_stack_bytes(const char *path)
{
    struct pevkit_recording *recording;
    assert_ok(pevkit_recording_open(path, &recording));
    bool found = false;
    size_t samples = 0;
    for (const struct pevkit_record *record;;) {
        assert_ok(pevkit_recording_next(recording, &record));
        if (!record)
            break;
        samples += record->type == PERF_RECORD_SAMPLE;
        found |= record->type == PERF_RECORD_SAMPLE &&
                 (record->sample.user_stack_size || record->sample.user_registers);
    }
    pevkit_recording_destroy(recording);
    assert_true(samples > 0);
    return found;
}

TEST(stack_bytes_are_stored_only_when_asked)
{
    shell_ok(RECORD "two_phases 50 0; " RECORD "--raw-stacks -o raw two_phases 50 0");
    assert_false(has_stack_bytes("perf.data"));
    assert_true(has_stack_bytes("raw"));
    assert_contains(folded("raw"), WHOLE_STACK);
}

TEST(perf_reports_on_the_recording)
{
    const char *perf = getenv("PERF") ? getenv("PERF") : "perf";
    skip_unless_installed(perf);
    shell_ok(RECORD "two_phases 50 0; " RECORD "--raw-stacks -o raw two_phases 50 0");
    for (const char *const *path = (const char *const[]){"perf.data", "raw", NULL}; *path; path++) {
        const char *report =
            shell_ok("%s report --stdio --no-inline -g none -i %s", perf, *path).out;
        assert_contains(report, "[.] first_phase");
        assert_contains(report, "[.] main");
    }
    shell_ok(RECORD "-F 99 -o tiny two_phases 50 0");
    assert_contains(shell_ok("%s script -i tiny", perf).out, "first_phase");
}

TEST(a_killed_recorder_leaves_a_named_recording_and_a_running_target)
{
    pid_t recorder = shell_background(RECORD "-q sh -c 'echo $$ >pid; exec two_phases 60000 0'");
    shell_ok("until pevkit report --format folded | grep -q first_phase; do sleep 0.1; done");
    assert_int_equal(kill(recorder, SIGKILL), 0);
    struct shell_result result = shell_ok("kill $(cat pid) && pevkit report --format folded");
    assert_contains(result.out, WHOLE_STACK);
    assert_contains(result.err, "pevkit: ");
}

TEST(a_full_disk_is_an_error_that_leaves_the_command_alone)
{
    struct shell_result result =
        shell("ulimit -f 16; " RECORD "-F 4000 --raw-stacks sh -c 'two_phases 600 0; touch done'");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "perf.data");
    shell_ok("test -f done && pevkit report");
}

TEST_MAIN(CASE(the_file_is_private_and_the_earlier_one_is_kept),
          CASE(a_run_that_never_starts_changes_nothing), CASE(only_a_regular_file_is_renamed),
          CASE(no_file_takes_the_place_of_a_closed_stream),
          CASE(the_name_expands_host_pid_and_rank),
          CASE(a_piped_recording_sends_the_commands_output_to_stderr),
          CASE(names_outlive_the_binary), CASE(stack_bytes_are_stored_only_when_asked),
          CASE(perf_reports_on_the_recording),
          CASE(a_killed_recorder_leaves_a_named_recording_and_a_running_target),
          CASE(a_full_disk_is_an_error_that_leaves_the_command_alone))
