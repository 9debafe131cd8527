/* Whole programs on libpapi: PAPI's tools, Fortran, regions, and what pevkit papi refuses. */
#include "papi/outsiders.h"
#include "support/shell.h"

#define REAL_LIBRARY "$(realpath \"$(cc -print-file-name=libpapi.so)\")"

static struct shell_result on_ours(const char *command)
{
    return shell_ok(OUTSIDERS "pevkit papi -- %s", command);
}

TEST(it_exports_what_papi_exports_under_the_same_soname)
{
    const char *list = "{ nm -Dj --defined-only $0; objdump -p $0 | grep SONAME; } | sort";
    shell_ok("sh -c '%s' " REAL_LIBRARY " >real; sh -c '%s' %s/papi/libpapi.so >ours", list, list,
             BUILD_FOLDER);
    assert_contains(read_text_file("ours"), "papif_start__\n");
    assert_string_equal(shell("comm -23 real ours").out, "");
    assert_string_equal(shell("grep -viE '^papif?_|SONAME' ours").out, "");
}

TEST(papis_tools_run_unchanged)
{
    skip_unless_installed("papi_avail");
    const char *const tools[][2] = {
        {"papi_avail", "Of 108 possible events"},
        {"papi_avail -e PAPI_TOT_INS", "Retired instructions"},
        {"papi_command_line perf::PAGE-FAULTS task-clock", "task-clock : \t"},
        {"papi_component_avail", "through pevkit"},
        {"papi_decode", "PAPI_L1_DCM,"},
        {"papi_error_codes", "There are 28 error codes"},
        {"papi_event_chooser NATIVE perf::TASK-CLOCK", "perf::PAGE-FAULTS"},
        {"papi_hardware_avail", "does not look for GPUs"},
        {"papi_mem_info", "Cache Information"},
        {"papi_native_avail", "perf::MINOR-FAULTS"},
        {"papi_version", "PAPI Version: 7."},
        {"papi_xml_event_info", "name=\"perf::TASK-CLOCK\""},
    };
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        struct shell_result result = on_ours(tools[i][0]);
        assert_contains(result.out, tools[i][1]);
        assert_lacks(result.err, "libpapi");
    }
    assert_contains(shell_unprivileged(OUTSIDERS "pevkit papi -- papi_command_line cs").out,
                    "cs :");
}

TEST(fortran_programs_link_and_run)
{
    skip_unless_installed("gfortran");
    shell_ok("gfortran -I/usr/include '%s' -o calls -lpapi",
             source_path("tests/papi/data/calls.F90"));
    struct shell_result result = on_ours("./calls");
    assert_string_equal(result.out, "[perf::PAGE-FAULTS                       ]\n"
                                    "counted T\n"
                                    "described T\n"
                                    "PAPI_TOT_INS: Retired instructions\n"
                                    "program calls\n");
    assert_string_equal(result.err, "as expected: No such event set\n");
    assert_contains(shell_ok("cat papi_hl_output/*").out, "\"in fortran\"");
}

static long long number_at(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    assert_non_null(text);
    return strtoll(text, NULL, 10);
}

TEST(regions_are_reported_as_papis_own_tool_expects)
{
    skip_unless_installed("papi_hl_output_writer");
    struct shell_result result =
        on_ours("env PMI_RANK=3 PAPI_OUTPUT_DIRECTORY=a/b "
                "PAPI_EVENTS=' perf::PAGE-FAULTS , nonesuch,,minor-faults="
                "instant,software/config=2,config1=0/\r\n' papi_region_user");
    assert_contains(result.err, "leaving out 'nonesuch': No such event");
    json_t *report = parse_json(read_text_file("a/b/papi_hl_output/rank_000003.json"));
    assert_int_equal(json_object_size(json_object_get(report, "event_definitions")), 3);
    json_t *outer, *inner;
    assert_int_equal(
        json_unpack(report, "{s{s{s{soso}}}}", "threads", "0", "regions", "0", &outer, "3", &inner),
        0);
    assert_string_equal(json_string_value(json_object_get(outer, "name")),
                        "outer \"\xef\xbf\xbd\n");
    /* A read takes no number. */
    assert_int_equal(json_unpack(report, "{s{s{s{s{}}}}}", "threads", "0", "regions", "4"), 0);
    json_t *faults = json_object_get(outer, "perf::PAGE-FAULTS");
    assert_in_range(number_at(faults, "read_1"), 3000, 3500);
    assert_in_range(number_at(faults, "region_value"), 4000, 4500);
    assert_int_equal(number_at(inner, "parent_region_id"), 0);
    assert_in_range(number_at(inner, "perf::PAGE-FAULTS"), 1000, 1200);
    assert_in_range(number_at(inner, "minor-faults"), 3000, 3500);

    shell_ok("/usr/bin/python3 /usr/bin/papi_hl_output_writer --source=a/b/papi_hl_output "
             "--type=summary --notation=raw");
    json_t *summary = parse_json(read_text_file("papi_sum.json"));
    int entries, total;
    assert_int_equal(json_unpack(summary, "{s{si s{si}}}", "inner", "region_count", &entries,
                                 "perf::PAGE-FAULTS", "total", &total),
                     0);
    assert_int_equal(entries, 6);
    assert_in_range(total, 6000, 7000);
}

TEST(no_report_replaces_another)
{
    on_ours("env PAPI_EVENTS=NONE papi_region_user");
    assert_string_equal(shell("ls").out, "");
    on_ours("env PMI_RANK=0 papi_region_user child");
    assert_string_equal(shell("grep -l child papi_hl_output/* | xargs grep -c name").out, "3\n");
    shell_ok("touch -d '1 hour ago' papi_hl_output");
    assert_contains(on_ours("env PMI_RANK=0 PAPI_REPORT=1 papi_region_user").out, "TASK-CLOCK");
    assert_string_equal(shell("ls papi_hl_output | wc -l; ls papi_hl_output-* | wc -l").out,
                        "1\n2\n");
    assert_contains(on_ours("env PAPI_OUTPUT_DIRECTORY=/dev/null papi_region_user").err,
                    "cannot create '/dev/null/papi_hl_output/rank_");
}

static void compile_user(void)
{
    write_text_file("user.c", "#include <papi.h>\n#include <stdio.h>\n"
                              "int main(void) { PAPI_library_init(PAPI_VER_CURRENT);"
                              "puts(PAPI_get_component_info(0)->description); return 3; }\n");
    shell_ok("cc -c user.c");
}

static void assert_gets_ours(const char *command)
{
    struct shell_result result = shell(OUTSIDERS "%s", command);
    assert_contains(result.out, "through pevkit");
    assert_int_equal(result.status, 3);
}

static void assert_refused(struct shell_result result, const char *reason)
{
    assert_contains(result.err, reason);
    assert_int_equal(result.status, 125);
    assert_string_equal(result.out, "");
}

TEST(a_program_that_would_get_papis_own_is_refused)
{
    compile_user();
    shell_ok("mkdir real; cp " REAL_LIBRARY " real/$(basename %s/papi/libpapi.so.*);"
             "cc user.o -o runpath -lpapi -Wl,-rpath,\"$PWD/real\",--enable-new-dtags &&"
             "cc user.o -o rpath -lpapi -Wl,-rpath,'$ORIGIN/real',--disable-new-dtags &&"
             "cc user.o -o static -s -l:libpapi.a -lpfm &&"
             "echo 'int PAPI_library_init, PAPI_get_component_info;' |"
             "    cc -xc - -shared -o libpapi.so.5 -Wl,-soname,libpapi.so.5 &&"
             "cc user.o -o older ./libpapi.so.5",
             BUILD_FOLDER);
    assert_gets_ours("LD_LIBRARY_PATH=$PWD/real pevkit papi -- ./runpath");
    assert_gets_ours("pevkit papi -- pevkit papi -- sh -c ./runpath");
    assert_refused(shell("pevkit papi -- ./rpath"), "an RPATH leads the loader to");
    assert_refused(shell("PATH=$PATH: pevkit papi -- static"), "linked into it statically");
    assert_refused(shell("pevkit papi -- ./older"), "another soname, libpapi.so.5");
    assert_refused(shell("LD_LIBRARY_PATH=. pevkit papi -- ./older"), "another soname");
    assert_contains(shell("pevkit papi -- env ./rpath").err, "an RPATH");
    assert_refused(shell("pevkit papi"), "no command");
    assert_int_equal(shell("pevkit papi -- ./absent").status, 127);
    assert_int_equal(shell("pevkit papi -- ./user.c").status, 126);
}

TEST(a_setuid_program_is_refused)
{
    skip_unless_root();
    shell_ok("cp /bin/true mine && chown 65534 mine && chmod u+s mine");
    assert_refused(shell("pevkit papi -- ./mine"), "it is setuid");
}

TEST(an_installed_tree_works_after_a_move_and_shadows_nothing)
{
    skip_if_sanitized("a sanitized build is never installed");
    compile_user();
    shell_ok("cmake --install '%s' --prefix \"$PWD/first\" && mv first 'moved[1]'", BUILD_FOLDER);
    assert_string_equal(shell("ls moved*/" LIBRARY_FOLDER " | grep papi").out, "");
    assert_gets_ours("cc user.o -o plain -lpapi && moved*/bin/pevkit papi -- ./plain");
    assert_gets_ours(
        "mv moved* moved; export PKG_CONFIG_PATH=$PWD/moved/" LIBRARY_FOLDER
        "/pkgconfig; cc user.o -o linked $(pkg-config --libs pevkit-papi) && ./linked");
    assert_refused(shell("rm -r moved/" LIBRARY_FOLDER "/pevkit; moved/bin/pevkit papi -- true"),
                   "has no libpapi");
}

TEST(the_build_needs_no_papi_header)
{
    const char *commands = shell_ok("cmake -S '%s' -B build -G Ninja -DPEVKIT_PAPI_INCLUDE_DIR=OFF "
                                    ">/dev/null && ninja -C build -t commands",
                                    source_path("."))
                               .out;
    assert_contains(commands, "papi_command.c");
    assert_lacks(commands, "src/papi/");
    assert_string_equal(
        shell("cd '%s'; grep -rl '<papi.h>' src include | grep -v ^src/papi/", source_path("."))
            .out,
        "");
}

TEST_MAIN(CASE(it_exports_what_papi_exports_under_the_same_soname), CASE(papis_tools_run_unchanged),
          CASE(fortran_programs_link_and_run), CASE(regions_are_reported_as_papis_own_tool_expects),
          CASE(no_report_replaces_another), CASE(a_program_that_would_get_papis_own_is_refused),
          CASE(a_setuid_program_is_refused),
          CASE(an_installed_tree_works_after_a_move_and_shadows_nothing),
          CASE(the_build_needs_no_papi_header))
