#include "fleet/fleet.h"
#include <pevkit/view.h>

static void record_copy(const char *workload, const char *copy, const char *output)
{
    shell_ok("rm -f %s && cp %s %s && " RECORD_FAULTS " -o %s -- ./%s 10 20", copy,
             workload_path(workload), copy, output, copy);
}

TEST(one_build_at_two_paths_is_one_module)
{
    record_copy("touch_pages", "gone", "1.data");
    record_copy("touch_pages", "here", "2.data");
    shell_ok("rm gone");
    /* The inlined frame needs the file, to which only the second recording leads. */
    assert_int_equal(folded_sum("1.data", ";uneven_work;touch "), 0);
    assert_int_equal(folded_sum("1.data 2.data", ";uneven_work;touch "), 40);
    assert_int_equal(folded_sum("-i 2.data -i 1.data", ";uneven_work;touch "), 40);
    const char *modules = shell_ok("pevkit report -s dso 1.data 2.data").out;
    assert_contains(modules, "  gone\n");
    assert_lacks(modules, "  here");
}

TEST(two_builds_at_one_path_stay_apart)
{
    record_copy("touch_pages", "app", "1.data");
    record_copy("touch_pages_rebuilt", "app", "2.data");
    assert_int_equal(folded_sum(".", ";uneven_work"), 20);
    assert_int_equal(folded_sum(".", ";rebuilt_work;touch "), 20);
    const char *modules = shell_ok("pevkit report -s dso .").out;
    assert_contains(modules, "  app\n");
    assert_contains(modules, "  app@");
}

TEST(many_files_need_few_descriptors)
{
    record_copy("touch_pages", "app", "seed");
    shell_ok("mkdir all && for i in $(seq 200); do ln seed all/perf.data.$i; done && "
             "cp seed all/perf.data.old && echo text > all/job.log");
    assert_int_equal(folded_sum("all", ";uneven_work;touch "), 200 * 20);
    assert_contains(shell_ok("ulimit -n 64 && pevkit report --no-inline --num-threads 4 all").out,
                    "200 recordings");
}

TEST(the_threads_do_not_change_the_result)
{
    shell_ok("for r in 0 1 2; do PMI_RANK=$r " RECORD_FAULTS " -- touch_pages 10 $((r * 90)); done;"
             "PMI_RANK=3 pevkit record -q --wall -- sleep 0.02");
    const char *const views[] = {"--format json -s rank,tid,srcline", "--format html",
                                 "--format pprof", "--format trace", "--weight wall"};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        shell_ok("for n in 1 5; do pevkit report --no-inline %s --num-threads $n perf.data.* "
                 "perf.data.* -o out$n || exit; done; cmp out1 out5",
                 views[i]);
}

TEST(wall_time_adds_up)
{
    shell_ok("for i in 1 2; do PMI_RANK=$i pevkit record -q --wall -o $i.data -- sleep 0.05; done");
    long apart = folded_sum("--weight wall 1.data", "[blocked]") +
                 folded_sum("--weight wall 2.data", "[blocked]");
    assert_true(apart > 0);
    /* Each line is rounded to a microsecond. */
    assert_in_range(folded_sum("--weight wall .", "[blocked]"), apart - 20, apart + 20);
    assert_contains(shell_ok("pevkit report .").out, "of wall time in 2 threads");
    assert_contains(shell_ok("pevkit report --weight wall . | head -1").out, "the most wall time");
}

TEST(perfs_files_merge_with_their_kernel_names)
{
    skip_unless_root();
    skip_unless_installed("perf");
    shell_ok("perf record -q -N --no-bpf-event -e cpu-clock -g -- dd if=/dev/zero of=/dev/null "
             "count=300000");
    shell_ok("pevkit report --format folded | awk '{ $NF *= 2; print }' > doubled &&"
             "pevkit report --format folded perf.data perf.data > merged && cmp doubled merged &&"
             "grep -q 'read_\\[k\\]' merged");
}

TEST(the_first_bad_file_is_named)
{
    record_copy("touch_pages", "app", "1.data");
    shell_ok("cp 1.data 3.data && head -c -200 1.data > cut && echo junk > 2.data && : > 4.data");
    struct shell_result result = shell("pevkit report --num-threads 4 .");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "cannot read './2.data'");
    assert_string_equal(result.out, "");
    assert_contains(shell_ok("pevkit report 1.data cut").err, "'cut' is truncated");
    assert_contains(shell("mkdir none && pevkit report none").err, "holds no recording");
    assert_contains(shell("pevkit report - - < 1.data").err, "only once");
}

TEST(a_profile_takes_more_after_a_merge)
{
    record_copy("touch_pages", "app", "1.data");
    record_copy("touch_pages", "copy", "2.data");
    const char *const paths[] = {"1.data", "1.data", "2.data"};
    struct pevkit_sample_options options = {.size = sizeof options, .no_inline = true};
    struct pevkit_profile *profile;
    assert_ok(pevkit_profile_create(&options, &profile));
    assert_ok(pevkit_profile_add_files(profile, paths, 2, 2));
    assert_ok(pevkit_profile_add_files(profile, paths, 3, 2));
    assert_ok(pevkit_profile_add_file(profile, "2.data"));
    FILE *out = fopen("out", "we");
    assert_ok(pevkit_view_write(profile, NULL, out));
    fclose(out);
    pevkit_profile_destroy(profile);
    assert_string_equal(
        read_text_file("out"),
        shell_ok("pevkit report --no-inline 1.data 1.data 1.data 1.data 2.data 2.data").out);
}

TEST_MAIN(CASE(one_build_at_two_paths_is_one_module), CASE(two_builds_at_one_path_stay_apart),
          CASE(many_files_need_few_descriptors), CASE(the_threads_do_not_change_the_result),
          CASE(wall_time_adds_up), CASE(perfs_files_merge_with_their_kernel_names),
          CASE(the_first_bad_file_is_named), CASE(a_profile_takes_more_after_a_merge))
