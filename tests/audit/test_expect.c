/* Expectation files, and those that pin pevkit's own commands. */
#include "kernel/pmu.h"
#include "support/shell.h"
#include <pevkit.h>

#define PERFS_TESTS "/usr/lib/perf-core/tests"

/* `opener group` opens config 2 with the member 5, on each CPU. */
#define LEADER "[event-1]\nfd=7\ngroup_fd=-1\nconfig=2\n"
#define MEMBER "[event-2]\nfd=8\ngroup_fd=7\nconfig=5\n"

TEST(files_are_judged)
{
    static const struct {
        const char *file;
        int status;
        const char *says;
    } rows[] = {
        {LEADER MEMBER, 0, "pass"},
        {LEADER MEMBER "type=0|1\nsize=*\npid=1\n", 0, "pass"},
        {"[event]\nconfig=2|5\n", 0, "pass"},
        {"[event:base]\n[event-2:base]\nconfig=5\n", 0, "pass"},
        {LEADER MEMBER "[event-3]\nconfig=9\noptional=1\n", 0, "pass"},
        {LEADER MEMBER "exlude_user=1\n", 0, "'exlude_user' has no effect"},
        {"\xef\xbb\xbf; note\r\n\r\n [ Event ] \r\n\tCONFIG : 0x2 | 5  # both\r\n  type = 1", 0,
         "pass"},
        {LEADER MEMBER "inherit=1\n", 1,
         "nearest event is minor-faults:u\n           inherit: expected 1, got 0"},
        {LEADER MEMBER "[event-3]\nconfig=9\n", 1, "[event-3] was not opened"},
        {LEADER, 1, "minor-faults:u was opened but not expected"},
        {"[config]\n", 1, "page-faults:u was opened but not expected"},
        {LEADER "[event-2]\ngroup_fd=-1\nconfig=5\n", 1,
         "the group {page-faults:u,minor-faults:u}"},
        {"[event-1]\nfd=1\nconfig=5\n[event-2]\ngroup_fd=1\nconfig=2\n", 1,
         "the group {[event-1],[event-2]}"},
        {"[config]\nret=1\n" LEADER MEMBER, 125, "exit status was 0, not 1"},
        {"[config]\nret=1|0\narch=!vax, mips\n" LEADER MEMBER, 0, "pass"},
        {"[config]\narch=vax\n" LEADER MEMBER, 125, "skip"},
        {"[event]\ninherit\xc2\xa0=1\n", 125, "unusual character"},
        {"", 125, "neither"},
        {"config=2\n", 125, "file:1: expected a [section]"},
        {"[event]\nconfig=two\n", 125, "file:2: config is 'two'"},
        {"[event]\nconfig=2\nconfig=5\n", 125, "already set on line 2"},
        {"[event:absent]\n", 125, "file:1: cannot open 'absent'"},
        {MEMBER, 125, "no leader has that fd"},
    };
    write_text_file("base", "[event]\ntype=1\nconfig=2\n");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        write_text_file("file", rows[i].file);
        struct shell_result result = shell("pevkit attr --expect file -- opener group");
        assert_contains(result.err, rows[i].says);
        assert_int_equal(result.status, rows[i].status);
    }
}

TEST(an_emitted_file_holds_for_its_command_alone)
{
    assert_int_equal(
        shell("pevkit attr --emit-expect file -- sh -c 'opener probes; opener group; exit 3'")
            .status,
        3);
    assert_lacks(read_text_file("file"), "alignment-faults");
    shell_ok("pevkit attr --expect file -- sh -c 'opener group; opener probes; exit 3'");
    assert_int_equal(shell("pevkit attr --expect file -- sh -c 'opener probes; exit 3'").status, 1);
    shell_ok("pevkit attr --emit-expect own -- pevkit stat -e '{faults,cs}' true");
    shell_ok("pevkit attr --expect own --tool pevkit");
}

TEST(a_tool_runs_each_files_command)
{
    shell_ok("mkdir files 'my tmp'; printf '#!/bin/sh\\ntouch \"$3\" && opener $1\\n' >'a tool'; "
             "chmod +x 'a tool'");
    write_text_file(
        "files/test-1",
        format("[config]\ncommand=one\nargs=%0300d ; exit 4\nret=4\n[event]\nconfig=2\n", 0));
    write_text_file("files/test-2", "[config]\ncommand=one\narch=vax\n");
    write_text_file("files/README", "Not a test.");
    static const char run[] = "TMPDIR='my tmp' pevkit attr --expect files --tool './a tool'";
    assert_contains(shell_ok(run).out, "1 passed, 0 failed, 0 not judged, 1 skipped");
    write_text_file("files/test-3", "[config]\ncommand=unknown\n");
    assert_int_equal(shell(run).status, 125);
    write_text_file("files/test-4", "[config]\ncommand=one\n");
    struct shell_result result = shell("%s --format json", run);
    assert_int_equal(result.status, 1);
    json_t *last = json_array_get(json_object_get(parse_json(result.out), "expectations"), 3);
    assert_string_equal(json_string_value(json_object_get(last, "status")), "fail");
    shell_ok("rmdir 'my tmp'");
}

TEST(damaged_files_are_read_or_refused)
{
    static const char noise[] = "[]:=|*-#; \n\r09x\xff";
    uint64_t seed = 6;
    size_t refused = 0;
    for (int round = 0; round < 500; round++) {
        char text[] =
            "[config]\nret=0|1\narch=!a,b\n" LEADER MEMBER "[event:file]\n[event]\ncpu=-1\n";
        for (int i = 0; i < 2; i++)
            text[random_next(&seed) % (sizeof text - 1)] =
                noise[random_next(&seed) % (sizeof noise - 1)];
        unlink("file");
        write_text_file("file", text);
        struct pevkit_expectation *expectation = NULL;
        AUTO(pevkit_error)
        struct pevkit_error *error = pevkit_expectation_create("file", &expectation);
        if (error)
            assert_contains(pevkit_error_message(error), "file");
        refused += error != NULL;
        pevkit_expectation_destroy(expectation);
    }
    assert_in_range(refused, 1, 499);
}

/* The copy is there for the unprivileged user, who may not reach the checkout. */
static const char *command_to_check_pins(void)
{
    AUTO(name_list) struct name_list cores = {0};
    assert_ok(pmu_list_cores(&cores));
    if (cores.list.count > 1)
        skip_because("a hybrid CPU needs other events");
    shell_ok("cp -rL '%s' pins", source_path("tests/audit/expect"));
    return "pevkit attr --expect pins --tool pevkit >&2";
}

TEST(pevkits_commands_open_what_is_pinned)
{
    assert_contains(shell_ok("%s", command_to_check_pins()).err, "3 passed");
}

TEST(pevkits_commands_open_what_is_pinned_without_privilege)
{
    assert_contains(shell_unprivileged("%s", command_to_check_pins()).err, "3 passed");
}

/* perf's runner stops at its first failure, so it is given one file at a time. */
static const char perfs_verdicts[] =
    "import glob, optparse, sys\n"
    "sys.path.insert(0, sys.argv[1])\n"
    "import attr\n"
    "attr.setup_log(0)\n"
    "options = optparse.Values({'test_dir': sys.argv[1] + '/attr', 'perf': 'perf'})\n"
    "words = {attr.Fail: 'fail', attr.Unsup: 'unjudged', attr.Notest: 'skip'}\n"
    "for path in glob.glob(options.test_dir + '/test*'):\n"
    "    try:\n"
    "        attr.Test(path, options).run()\n"
    "        print('pass', path)\n"
    "    except tuple(words) as error:\n"
    "        print(words[type(error)], path)\n";

TEST(verdicts_agree_with_perfs_runner)
{
    if (access(PERFS_TESTS "/attr.py", R_OK) != 0)
        skip_because("Debian's linux-perf is not installed");
    write_text_file("verdicts.py", perfs_verdicts);
    /* The files run `kill`, and perf stat loses its status if it exits before perf waits for it. */
    write_text_file(
        "kill", "#!/bin/sh\n"
                "until grep -q '^State:.S' /proc/$PPID/status || ! [ -d /proc/$PPID ]; do :; done\n"
                "exit 1\n");
    shell_ok("chmod +x kill; export HOME=$PWD PATH=$PWD:$PATH; /usr/bin/python3 -B -W ignore "
             "verdicts.py " PERFS_TESTS " | sort >perfs & "
             "pevkit attr --expect " PERFS_TESTS
             "/attr --tool perf | awk '/^[a-z]/ { print $1, $2 }' | sort >ours; wait");
    assert_string_equal(read_text_file("ours"), read_text_file("perfs"));
    assert_contains(read_text_file("ours"), "pass ");
}

TEST_MAIN(CASE(files_are_judged), CASE(an_emitted_file_holds_for_its_command_alone),
          CASE(a_tool_runs_each_files_command), CASE(damaged_files_are_read_or_refused),
          CASE(pevkits_commands_open_what_is_pinned),
          CASE(pevkits_commands_open_what_is_pinned_without_privilege),
          CASE(verdicts_agree_with_perfs_runner))
