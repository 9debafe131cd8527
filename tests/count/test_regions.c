#include "support/shell.h"

static json_t *member(json_t *object, const char *key, size_t index)
{
    json_t *found = json_array_get(json_object_get(object, key), index);
    assert_non_null(found);
    return found;
}

static json_t *reading_of(json_t *region, const char *event, const char *key)
{
    return json_object_get(json_object_get(json_object_get(region, "events"), event), key);
}

static void assert_region(json_t *region, const char *name, json_int_t entries, json_int_t pages)
{
    assert_string_equal(json_string_value(json_object_get(region, "name")), name);
    assert_int_equal(json_integer_value(json_object_get(region, "entries")), entries);
    assert_in_range(json_integer_value(reading_of(region, "page-faults:u", "value")), pages,
                    pages + 30 * entries + 100);
}

TEST(nested_regions_are_summed_by_name)
{
    json_t *summary = parse_json(shell_unprivileged("region_program").out);
    json_t *outer = member(member(summary, "threads", 0), "regions", 0);
    assert_region(outer, "outer", 1, 1000);
    assert_region(member(outer, "regions", 0), "inner \"\xef\xbf\xbd", 10, 1000);
    assert_true(json_is_null(reading_of(outer, "software/config=999/", "value")));
    assert_string_equal(json_string_value(reading_of(outer, "software/config=999/", "state")),
                        "unsupported");
}

TEST(each_openmp_thread_has_its_own)
{
    json_t *summary = parse_json(shell_ok("region_program openmp").out);
    for (size_t i = 1; i < 4; i++)
        assert_region(member(member(summary, "threads", i), "regions", 0), "parallel", 1, 500);
    json_t *outer = member(member(summary, "threads", 0), "regions", 0);
    assert_region(member(outer, "regions", 1), "parallel", 1, 500);
}

TEST(exited_threads_hold_no_descriptors_and_are_merged_in_the_end)
{
    json_t *summary = parse_json(shell_ok("ulimit -n 64; region_program threads").out);
    assert_int_equal(json_array_size(json_object_get(summary, "threads")), 1 + 1024 + 1);
    json_t *merged = member(summary, "threads", 1025);
    assert_int_equal(json_integer_value(json_object_get(merged, "tid")), 0);
    assert_region(member(merged, "regions", 0), "work", 1100 - 1024, 1100 - 1024);
}

TEST(a_forked_child_reports_only_its_own_work)
{
    shell_ok("PEVKIT_REGIONS_OUTPUT=summary region_program fork");
    json_t *child =
        member(member(parse_json(shell_ok("sed -n 1p summary").out), "threads", 0), "regions", 0);
    assert_region(child, "outer", 0, 0);
    assert_region(member(child, "regions", 1), "child", 1, 300);
    assert_lacks(shell_ok("sed -n 2p summary").out, "child");
}

TEST(a_fork_may_come_during_another_threads_first_region)
{
    skip_if_sanitized("the sanitizer's own locks do not survive such a fork");
    shell_ok("for i in $(seq 10); do region_program racing || exit; done");
}

TEST(the_summary_stays_in_the_folder_where_the_program_started)
{
    shell_ok("mkdir elsewhere; PEVKIT_REGIONS_OUTPUT=summary region_program elsewhere");
    assert_contains(read_text_file("summary"), "outer");
}

TEST(misuse_is_named)
{
    assert_contains(shell("region_program crossed").err, "innermost is 'outer'");
    assert_contains(shell("region_program unended").err, "more than 1024 deep");
    assert_contains(shell("PEVKIT_REGIONS_EVENTS=cycels region_program").err, "cycels");
}

TEST(the_examples_run)
{
    assert_contains(shell_ok("count_loop").out, "ns for each turn");
    json_t *summary = parse_json(shell_ok("region_example").out);
    json_t *step = member(member(summary, "threads", 0), "regions", 0);
    assert_int_equal(json_integer_value(json_object_get(step, "entries")), 10);
}

TEST_MAIN(CASE(nested_regions_are_summed_by_name), CASE(each_openmp_thread_has_its_own),
          CASE(exited_threads_hold_no_descriptors_and_are_merged_in_the_end),
          CASE(a_forked_child_reports_only_its_own_work),
          CASE(a_fork_may_come_during_another_threads_first_region),
          CASE(the_summary_stays_in_the_folder_where_the_program_started), CASE(misuse_is_named),
          CASE(the_examples_run))
