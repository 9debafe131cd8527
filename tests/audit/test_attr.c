/* `pevkit attr -- COMMAND`, and the dumps. */
#include "event/trial.h"
#include "support/shell.h"
#include <pevkit.h>
#include <sys/wait.h>

static json_t *events_of(struct shell_result result)
{
    assert_int_equal(result.status, 0);
    return json_object_get(parse_json(read_text_file("report")), "events");
}

#define AUDIT "pevkit attr --format json -o report "

static const char *text_at(json_t *events, size_t index, const char *key)
{
    return json_string_value(json_object_get(json_array_get(events, index), key)) ?: "(none)";
}

static long number_at(json_t *events, size_t index, const char *key)
{
    return json_integer_value(json_object_get(json_array_get(events, index), key));
}

static const char *rule_at(json_t *events, size_t index)
{
    return text_at(json_object_get(json_array_get(events, index), "findings"), 0, "rule");
}

TEST(copies_for_each_cpu_are_folded)
{
    json_t *events = events_of(shell_unprivileged(AUDIT "-- sh -c 'opener group; true'"));
    assert_int_equal(json_array_size(events), 2);
    assert_string_equal(text_at(events, 0, "name"), "page-faults:u");
    assert_string_equal(text_at(events, 0, "settings"), "size=112 exclude_kernel exclude_hv");
    assert_string_equal(text_at(events, 1, "name"), "minor-faults:u");
    assert_int_equal(number_at(events, 1, "leader"), 1);
    assert_int_equal(number_at(events, 1, "calls"), sysconf(_SC_NPROCESSORS_ONLN));
    assert_contains(shell_ok("pevkit attr -- opener group").err, "in the group of #1 = fd");
}

TEST(refusals_and_misleading_attrs_are_explained)
{
    json_t *events = events_of(shell_unprivileged(AUDIT "-- opener faulty"));
    assert_string_equal(rule_at(events, 0), "switches-user-only");
    assert_string_equal(rule_at(events, 1), "group-inherit");
    assert_string_equal(text_at(events, 1, "errno"), "EINVAL");
    assert_string_equal(rule_at(events, 2), "size-invalid");
    assert_contains(text_at(events, 2, "settings"), "size=8 ");
    assert_string_equal(rule_at(events, 3), "attr-address");
    assert_contains(shell_ok("pevkit attr -- opener faulty").err, "3 refused, 1 with warnings");
}

TEST(bits_are_shown_by_name)
{
    struct perf_event_attr attr = {.freq = 1,
                                   .sample_freq = 99,
                                   .precise_ip = 2,
                                   .sample_type =
                                       PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER | UINT64_C(1) << 60,
                                   .read_format = PERF_FORMAT_LOST,
                                   .branch_sample_type = PERF_SAMPLE_BRANCH_PRIV_SAVE};
    AUTO_FREE char *settings = NULL;
    assert_ok(pevkit_attr_settings(&attr, &settings));
    assert_string_equal(settings,
                        "size=0 sample_freq=99 sample_type=IP|STACK_USER|0x1000000000000000 "
                        "read_format=LOST freq precise_ip=2 branch_sample_type=PRIV_SAVE");
}

TEST(each_call_is_seen_once_among_threads_and_signals)
{
    for (int finds_probes = 0; finds_probes < 2; finds_probes++) {
        json_t *events =
            events_of(shell(AUDIT "%s -- opener busy", finds_probes ? "--dump dump" : ""));
        assert_int_equal(json_array_size(events), 4);
        for (size_t i = 0; i < 4; i++)
            assert_int_equal(number_at(events, i, "calls"), 50);
    }
}

TEST(an_attr_that_cannot_be_read_is_not_explained)
{
    struct shell_result result = shell_unprivileged(AUDIT "-- opener secretive");
    assert_string_equal(rule_at(events_of(result), 0), "(none)");
    assert_contains(result.err, "not dumpable");
}

TEST(only_events_that_nobody_used_are_probes)
{
    json_t *events = events_of(shell_unprivileged(AUDIT "--dump dump -- opener probes"));
    assert_int_equal(json_array_size(events), 6);
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(json_is_true(json_object_get(json_array_get(events, i), "probe")), i == 0);
    assert_string_equal(shell_ok("ls dump | cut -d- -f3 | xargs").out, "2 5 6 8 9\n");
}

TEST(letting_a_command_go_uses_the_events_that_wait_for_it)
{
    json_t *events = events_of(shell(AUDIT "--dump dump -- opener launching"));
    assert_int_equal(json_array_size(events), 2);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(json_is_true(json_object_get(json_array_get(events, i), "probe")), i == 0);
}

TEST(a_32_bit_call_is_seen)
{
    if (shell("opener narrow").status != 0)
        skip_because("this kernel or CPU has no 32-bit calls to test");
    assert_string_equal(text_at(events_of(shell(AUDIT "-- opener narrow")), 0, "name"),
                        "page-faults:u");
}

/* glibc takes signal 33 for itself in any program with threads, so its state is not compared. */
#define STANDARD_SIGNALS "sed -E 's/^(SigIgn:).{9}/\\1/'"

TEST(the_command_keeps_its_streams_signals_and_status)
{
    static const char command[] =
        "sh -c 'cat; ls /proc/self/fd; exec grep -E \"^(Sig[BI]|Tracer)\" /proc/self/status'";
    assert_string_equal(shell_ok("echo in | pevkit attr -- %s | " STANDARD_SIGNALS, command).out,
                        shell_ok("echo in | %s | " STANDARD_SIGNALS, command).out);
    assert_int_equal(shell("pevkit attr -- sh -c 'exit 7'").status, 7);
    assert_int_equal(shell("pevkit attr -- sh -c 'kill $PPID; exec sleep 100'").status,
                     128 + SIGTERM);
    assert_int_equal(shell("pevkit attr -- no-such-program").status, 127);
    assert_int_equal(shell("pevkit attr").status, 125);
}

TEST(opens_work_after_pevkit_is_killed)
{
    for (int round = 0; round < 6; round++)
        assert_string_equal(
            shell("pevkit attr %s -- opener orphan | cat", round % 2 ? "--dump dump" : "").out,
            "survived\n");
}

TEST(opens_work_in_a_daemon_that_outlives_the_audit)
{
    shell_ok("mkfifo go done");
    /* The pipe ends only if nothing that stays behind holds it. */
    assert_contains(shell_ok("pevkit attr -- sh -c '(read x <go; opener one; echo $? >done) "
                             ">/dev/null 2>&1 &' 2>&1 | cat")
                        .out,
                    "outlive the command");
    assert_string_equal(shell_ok("echo >go; cat done").out, "0\n");
}

TEST(the_library_leaves_no_process_behind)
{
    struct pevkit_audit_options options = {.size = sizeof options,
                                           .command = (char *[]){"opener", "one", NULL}};
    for (int runs = 0; runs < 2; runs++) {
        struct pevkit_audit *audit;
        assert_ok(pevkit_audit_create(&options, &audit));
        if (runs) {
            assert_ok(pevkit_audit_run(audit, &(struct pevkit_command_end){0}));
            assert_int_equal(pevkit_audit_get(audit, 0)->result, PEVKIT_OPEN_ACCEPTED);
        }
        pevkit_audit_destroy(audit);
        assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    }
    assert_contains(read_text_file("/proc/self/status"),
                    shell_ok("grep -E '^(NoNew|Seccomp)' /proc/self/status").out);
}

TEST(a_program_may_use_ptrace)
{
    struct shell_result result = shell(AUDIT "-- opener traced");
    assert_string_equal(text_at(events_of(result), 0, "result"), "unseen");
    assert_string_equal(text_at(events_of(result), 0, "name"), "page-faults:u");
    assert_contains(result.err, "another tracer has it");
    assert_int_equal(shell("echo [event] >any; pevkit attr --expect any -- opener traced").status,
                     125);
}

TEST(other_filters_are_reported)
{
    struct shell_result result = shell("opener blocked pevkit attr -- opener one");
    assert_contains(result.err, "every open fails with EPERM");
    assert_contains(shell("pevkit attr -- pevkit attr -- true").err, "already listens");
}

TEST(setuid_programs_are_named_or_keep_their_privilege)
{
    skip_unless_root();
    shell_ok("cp \"$(command -v id)\" id && chmod 4755 id");
    if (!text_equal(shell_unprivileged("./id -u").out, "0\n"))
        skip_because("setuid has no effect here");
    struct shell_result result = shell_unprivileged("pevkit attr -- sh -c 'true;./id -u'");
    assert_string_equal(result.out, "65534\n");
    assert_contains(result.err, "'./id' is setuid");
    assert_contains(shell_unprivileged("echo ./id | pevkit attr -- sh").err,
                    "audited without root");
    result = shell_ok("chown 1 id && chmod 4755 id && pevkit attr -- ./id -u");
    assert_string_equal(result.out, "1\n");
    assert_lacks(result.err, "privilege");
}

TEST(guest_yama_levels)
{
    set_sysctl_in_guest("kernel/yama/ptrace_scope", 1);
    static const char orphan[] =
        "mkfifo go done; ( (read x <go; opener one; echo >done) & ); echo >go; read x <done";
    assert_string_equal(
        text_at(events_of(shell_unprivileged(AUDIT "-- sh -c '%s'", orphan)), 0, "result"),
        "opened");
    set_sysctl_in_guest("kernel/yama/ptrace_scope", 2);
    struct shell_result result = shell_unprivileged(AUDIT "-- opener one");
    assert_string_equal(text_at(events_of(result), 0, "result"), "unseen");
    assert_contains(result.err, "ptrace_scope");
}

TEST(a_dump_has_every_line_of_perfs)
{
    skip_unless_installed("perf");
    static const char *const commands[] = {
        "stat -e '{faults:u,cpu-clock:u}' -o data true",
        "record -N -B --no-bpf-event -e cpu-clock:u -o data true"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        shell_ok("rm -rf perfs ours; mkdir perfs; PERF_TEST_ATTR=perfs pevkit attr --dump ours -- "
                 "perf %s",
                 commands[i]);
        if (!*shell_ok("ls perfs").out)
            skip_because("this perf has no PERF_TEST_ATTR");
        shell_ok("[ \"$(ls perfs)\" = \"$(ls ours)\" ] && cd perfs && for f in *; do "
                 "head -n $(wc -l <$f) ../ours/$f | cmp - $f >&2 || exit; done");
    }
}

TEST(repeated_names_are_all_kept)
{
    assert_string_equal(
        shell_ok(
            "pevkit attr --dump dump -- sh -c 'opener one; opener one'; ls dump | cut -d. -sf2")
            .out,
        "1\n");
}

TEST(the_library_dumps_what_an_audit_sees)
{
    static const char *const commands[] = {"stat -e '{faults,cs}'", "record"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        shell_ok("rm -rf own seen; mkdir own; PERF_TEST_ATTR=own pevkit attr --dump seen -- pevkit "
                 "%s -o data true && "
                 "ls own | grep -q event- && diff -r own seen >&2",
                 commands[i]);
    assert_string_equal(
        shell_ok("mkdir none; PERF_TEST_ATTR=none pevkit list software >list; ls none").out, "");
}

TEST(a_dump_keeps_errno_and_follows_no_link)
{
    shell_ok("mkdir dump; echo kept >victim; for fd in $(seq 3 40); do ln -s ../victim "
             "dump/event-1-2-$fd; done");
    struct pevkit_set *set;
    assert_ok(pevkit_set_create(NULL, &set));
    assert_ok(pevkit_set_add(set, "faults:u"));
    setenv("PERF_TEST_ATTR", "dump", 1);
    errno = EDOM;
    struct pevkit_error *error = pevkit_set_open(set);
    int errnum = errno;
    unsetenv("PERF_TEST_ATTR");
    pevkit_set_destroy(set);
    assert_ok(error);
    assert_int_equal(errnum, EDOM);
    assert_string_equal(read_text_file("victim"), "kept\n");
    assert_string_equal(shell_ok("find dump -type f | wc -l").out, "1\n");
}

TEST(a_dump_that_cannot_be_written_is_an_error)
{
    struct shell_result result = shell("PERF_TEST_ATTR=absent pevkit stat -e faults touch ran");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "PERF_TEST_ATTR");
    assert_int_equal(shell("touch file; pevkit attr --dump file -- touch ran").status, 125);
    assert_int_not_equal(access("ran", F_OK), 0);
}

TEST(a_setuid_program_ignores_the_variable)
{
    skip_unless_root();
    shell_ok("mkdir dump; cp \"$(command -v pevkit)\" . && chmod 4755 pevkit && cp \"$(command -v "
             "id)\" id && chmod 4755 id");
    if (!text_equal(shell_unprivileged("./id -u").out, "0\n"))
        skip_because("setuid has no effect here");
    skip_if_sanitized("the sanitizers do not run setuid");
    assert_int_equal(shell_unprivileged("PERF_TEST_ATTR=dump ./pevkit stat -e faults true").status,
                     0);
    assert_string_equal(shell_ok("ls dump").out, "");
}

TEST(the_librarys_refusals_know_the_leader)
{
    AUTO(event_specs) struct event_specs specs = {0};
    AUTO(pevkit_notices) struct pevkit_notices notices = {0};
    assert_ok(event_parse("faults:u", &specs));
    struct event_spec *spec = &specs.list.items[0];
    AUTO_CLOSE int leader = -1;
    assert_ok(event_open(spec, &OWN_THREAD, &notices, &leader));
    struct perf_event_attr leaders_attr = spec->attr;
    spec->attr.inherit = 1;
    assert_fails(event_open_as(spec, &(struct event_place){0, -1, leader, 0},
                               (struct event_role){.leader = &leaders_attr}, &notices, &(int){0}),
                 PEVKIT_ERROR_USAGE, "inherit differs");
}

TEST_MAIN(CASE(copies_for_each_cpu_are_folded), CASE(refusals_and_misleading_attrs_are_explained),
          CASE(bits_are_shown_by_name), CASE(each_call_is_seen_once_among_threads_and_signals),
          CASE(an_attr_that_cannot_be_read_is_not_explained),
          CASE(letting_a_command_go_uses_the_events_that_wait_for_it),
          CASE(only_events_that_nobody_used_are_probes), CASE(a_32_bit_call_is_seen),
          CASE(the_command_keeps_its_streams_signals_and_status),
          CASE(opens_work_after_pevkit_is_killed),
          CASE(opens_work_in_a_daemon_that_outlives_the_audit),
          CASE(the_library_leaves_no_process_behind), CASE(a_program_may_use_ptrace),
          CASE(other_filters_are_reported), CASE(setuid_programs_are_named_or_keep_their_privilege),
          CASE(guest_yama_levels), CASE(a_dump_has_every_line_of_perfs),
          CASE(repeated_names_are_all_kept), CASE(the_library_dumps_what_an_audit_sees),
          CASE(a_dump_keeps_errno_and_follows_no_link),
          CASE(a_dump_that_cannot_be_written_is_an_error),
          CASE(a_setuid_program_ignores_the_variable), CASE(the_librarys_refusals_know_the_leader))
