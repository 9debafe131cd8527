/* Where a report gets the files that it lacks, and what it says when it cannot. */
#include "names.h"

#define NAMED ";main;outer;spin "

/* Leaves the unstripped program as "whole". perf stores no names, so the report must find a file.
 */
static void record_stripped_with_perf(void)
{
    skip_unless_installed("perf");
    shell_ok("cp %s whole && strip -o work whole && perf record -N --no-bpf-event -e cpu-clock:u "
             "--user-callchains -F 499 --call-graph dwarf,2048 ./work",
             workload_path("named_work"));
}

static const char *build_id_of(const char *path)
{
    return shell_ok("readelf -n %s | awk '/Build ID/ { printf \"%%s\", $3 }'", path).out;
}

/* Returns the settings that lead to it. */
static const char *start_server(void)
{
    skip_unless_installed("python3");
    shell_background("python3 %s", program_path("server.py"));
    return format(
        "no_proxy='*' DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS=http://127.0.0.1:%s",
        read_text_file("port"));
}

TEST(symfs_and_perfs_cache_supply_a_missing_file)
{
    record_stripped_with_perf();
    struct shell_result missing = shell_ok("rm work && " FOLDED);
    assert_contains(missing.err, "--symfs");
    assert_lacks(missing.out, "spin");
    assert_contains(
        shell_ok("mkdir -p root$PWD && cp whole root$PWD/work && " FOLDED "--symfs root").out,
        NAMED);
    assert_contains(
        shell_ok("cp %s root$PWD/work && " FOLDED "--symfs root", workload_path("code_generator"))
            .err,
        "build id differs");
    assert_contains(shell_ok("perf buildid-cache --add whole && rm whole && " FOLDED).out, NAMED);
}

TEST(debuginfod_supplies_files_that_have_the_right_build_id)
{
    record_stripped_with_perf();
    const char *settings = start_server();
    const char *folder = format("buildid/%s", build_id_of("whole"));
    struct shell_result wrong = shell_ok("mkdir -p %s && cp %s %s/debuginfo && %s " FOLDED, folder,
                                         workload_path("code_generator"), folder, settings);
    assert_contains(read_text_file("requests"), folder);
    assert_lacks(wrong.out, ";main;");
    assert_contains(wrong.err, "The servers of DEBUGINFOD_URLS did not have it");

    shell_ok("rm -r cache && objcopy --only-keep-debug whole %s/debuginfo", folder);
    assert_contains(shell_ok("%s " FOLDED, settings).out, NAMED);
    assert_contains(shell_ok("mv work %s/executable && %s " FOLDED, folder, settings).out, NAMED);
    assert_lacks(shell_ok(FOLDED).out, "spin");
}

TEST(recording_asks_no_server)
{
    const char *settings = start_server();
    shell_ok("strip -o work %s && %s " RECORD "-- ./work && test ! -e requests",
             workload_path("named_work"), settings);
    shell_ok("%s " FOLDED "&& test -e requests", settings);
}

TEST(one_notice_names_the_modules_that_matter)
{
    shell_ok("strip -o work %s && objcopy -R .note.gnu.build-id work other && " RECORD
             "-- sh -c './work; ./other; ./work'",
             workload_path("named_work"));
    const char *notices = shell_ok("pevkit report").err;
    const char *first = strstr(notices, "names are missing");
    assert_non_null(first);
    assert_lacks(first + 1, "names are missing");
    assert_contains(first, "/work. It is stripped: install its debug file. A server in "
                           "DEBUGINFOD_URLS may have it. Also in ");
    assert_contains(first, "/other");
}

TEST(the_notice_names_debians_package)
{
    if (shell("dpkg -s gzip && ! dpkg -s gzip-dbgsym").status != 0)
        skip_because("it needs Debian's gzip without its debug package");
    shell_ok("head -c 2000000 /dev/urandom >noise && " RECORD "-- gzip noise");
    assert_contains(shell_ok("pevkit report").err, "install gzip-dbgsym");
}

TEST(go_has_names_even_when_stripped)
{
    skip_unless_installed("go");
    shell_ok("GOCACHE=$PWD/cache go build -o whole %s && strip -o stripped whole",
             program_path("work.go"));
    assert_contains(folded_stacks_of("./whole"), ";main.main;main.outer;main.cold ");
    const char *stripped = folded_stacks_of("./stripped");
    assert_contains(stripped,
                    "stripped;runtime.goexit;runtime.main;main.main;main.outer;main.cold ");
}

TEST_MAIN(CASE(symfs_and_perfs_cache_supply_a_missing_file),
          CASE(debuginfod_supplies_files_that_have_the_right_build_id),
          CASE(recording_asks_no_server), CASE(one_notice_names_the_modules_that_matter),
          CASE(the_notice_names_debians_package), CASE(go_has_names_even_when_stripped))
