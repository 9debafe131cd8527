/* What a release wrote still opens, and what it exported is still there. */
#include "support/shell.h"

TEST(a_recording_of_0_1_0_opens_whole_without_its_program)
{
    struct shell_result report = shell_ok("pevkit report --format folded -i '%s'",
                                          source_path("tests/project/released/0.1.0.data"));
    assert_string_equal(report.out,
                        read_text_file(source_path("tests/project/released/0.1.0.folded")));
    assert_string_equal(report.err, "");
}

TEST(every_released_symbol_keeps_its_version)
{
    shell_ok("nm -Dj --defined-only '%s/../libpevkit.so' >exported", workload_path(""));
    struct shell_result missing =
        shell("grep -vxFf exported '%s'", source_path("tests/project/released/symbols.txt"));
    assert_string_equal(missing.out, "");
    assert_int_equal(missing.status, 1);
}

TEST_MAIN(CASE(a_recording_of_0_1_0_opens_whole_without_its_program),
          CASE(every_released_symbol_keeps_its_version))
