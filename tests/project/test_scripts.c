/* The project's own checks can fail. */
#include "support/shell.h"

static struct shell_result check_layers_with(const char *file, const char *header)
{
    shell_ok("rm -rf src include; mkdir -p docs $(dirname %s)", file);
    write_text_file("docs/architecture.md",
                    "## Layers\n\nThey\ninclude only `base`, and `check` also `kernel`.\n\n"
                    "| layer | folder |\n|---|---|\n| 0 | `base` |\n| 1 | `kernel` |\n"
                    "| 1 | `record` |\n| 2 | `event` |\n| 3 | `cli` |\n| 3 | `check` |\n");
    shell_ok("for f in base kernel record event; do mkdir -p src/$f; : >src/$f/a.h; done");
    write_text_file(file, format("#include <stdio.h>\n#include %s\n", header));
    return shell("'%s'", source_path("scripts/check-layers"));
}

static void assert_refused(const char *file, const char *header, const char *message)
{
    struct shell_result result = check_layers_with(file, header);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, message);
}

TEST(the_layer_check_allows_lower_layers)
{
    assert_int_equal(check_layers_with("src/event/x.c", "\"kernel/a.h\"").status, 0);
    assert_int_equal(check_layers_with("src/cli/x.c", "\"base/a.h\"").status, 0);
    assert_int_equal(check_layers_with("src/check/x.c", "\"kernel/a.h\"").status, 0);
}

TEST(the_layer_check_refuses_the_rest)
{
    assert_refused("src/kernel/x.c", "<event/a.h>", "x.c:2: `kernel` may not include `event`");
    assert_refused("src/kernel/x.h", "\"../record/a.h\"", "`kernel` may not include `record`");
    assert_refused("src/cli/x.c", "\"kernel/a.h\"", "`cli` may not include `kernel`");
    assert_refused("include/x.h", "\"base/a.h\"", "`include` may not include `base`");
    assert_refused("src/util/x.c", "\"base/a.h\"", "`util` is not in the layer table");
}

static void add_fake_program(const char *name, const char *script)
{
    write_text_file(name, script);
    shell_ok("echo \"add_test(%1$s sh $PWD/%1$s)\" >>CTestTestfile.cmake", name);
}

TEST(crashes_and_hangs_count_as_failures)
{
    shell_ok("touch pevkit; chmod +x pevkit");
    write_text_file("one", "[ RUN      ] one\n[       OK ] one\n");
    add_fake_program("good", "cat one; printf '[ RUN      ] two\\nskipped: it rains\\n"
                             "[  SKIPPED ] two\\n'");
    add_fake_program("crashes", "cat one; echo '[ RUN      ] two'; echo last words; kill -9 $$");
    add_fake_program("leaks", "cat one; exit 23");
    add_fake_program("empty", "true");
    add_fake_program("hangs", "exec sleep 100");
    shell_ok("echo 'set_tests_properties(hangs PROPERTIES TIMEOUT 0.1)' >>CTestTestfile.cmake");

    struct shell_result result = shell("'%s' . >report", source_path("scripts/run-tests"));
    assert_int_equal(result.status, 1);
    const char *report = read_text_file("report");
    assert_contains(report, "Skipped because it rains:\n    good: two\n");
    assert_contains(report, "FAILED crashes: two\nlast words\n");
    assert_contains(report, "(Timeout)");
    assert_contains(report, "\n3 passed, 4 failed, 1 skipped\n");
}

/* Fakes stand in for the package tools, so nothing is installed. */
static struct shell_result install_packages(const char *list, const char *installed)
{
    shell_ok("mkdir -p packages fakes && cp '%s' .", source_path("scripts/install-packages"));
    write_text_file("packages/list.txt", list);
    write_text_file("fakes/dpkg-query", format("#!/bin/sh\nprintf '%s'\n", installed));
    write_text_file("fakes/apt-get", "#!/bin/sh\necho \"apt-get $*\" >&2\n");
    write_text_file("fakes/sudo", "#!/bin/sh\necho sudo ran >&2; exec \"$@\"\n");
    shell_ok("chmod +x fakes/*");
    return shell_unprivileged("PATH=$PWD/fakes:$PATH INSTALL_PACKAGES=yes ./install-packages list");
}

TEST(only_missing_packages_are_installed)
{
    const char *list = "\xef\xbb\xbf# tools\r\n  G++ \r\n\r\nlibz-dev # why\r\nmold";
    struct shell_result result = install_packages(list, "installed g++\\nconfig-files mold\\n");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "Installing through sudo: libz-dev mold\nsudo ran\n");
    assert_contains(result.err, "--no-install-recommends libz-dev mold\n");

    result = install_packages(list, "installed mold\\ninstalled g++\\ninstalled libz-dev\\n");
    assert_int_equal(result.status, 0);
    assert_string_equal(result.err, "");
}

TEST(unprivileged_tests_reach_the_build_and_the_source)
{
    const char *script = format("test -r '%s' && pevkit --version", source_path("LICENSE"));
    assert_contains(shell_unprivileged("%s", script).out, "pevkit");
}

TEST_MAIN(CASE(the_layer_check_allows_lower_layers), CASE(the_layer_check_refuses_the_rest),
          CASE(crashes_and_hangs_count_as_failures), CASE(only_missing_packages_are_installed),
          CASE(unprivileged_tests_reach_the_build_and_the_source))
