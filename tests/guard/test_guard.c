/* Programs under the command, with ranges that are too wide for the debug registers. */
#include "support/shell.h"

#include <signal.h>

static json_t *first_watch(void)
{
    return json_array_get(json_object_get(parse_json(read_text_file("out")), "watches"), 0);
}

static json_int_t number(json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

/* The program checks its own results, and prints how many hits it made. */
static json_t *watch_exactly(const char *options, const char *mode)
{
    struct shell_result result =
        shell_ok("pevkit watch --format json -o out %s -- guarded %s", options, mode);
    json_t *watch = first_watch();
    assert_string_equal(json_string_value(json_object_get(watch, "method")), "guarded pages");
    assert_int_equal(number(watch, "hits"), strtol(result.out, NULL, 10));
    return watch;
}

static void watch_both_ways(const char *mode)
{
    assert_int_equal(number(watch_exactly("page.cells", mode), "unguarded_ns"), 0);
    assert_int_equal(number(watch_exactly("--access page.cells", mode), "unguarded_ns"), 0);
}

TEST(threads_and_their_locks_miss_nothing)
{
    watch_both_ways("threads");
}

TEST(job_control_works_while_threads_step)
{
    watch_exactly("page.cells", "stops");
}

TEST(handlers_masks_and_own_protection_are_kept)
{
    watch_exactly("page.cells", "signals");
    watch_exactly("--access page.cells", "signals");
    assert_int_equal(shell("pevkit watch page.cells -- guarded crashes").status, 128 + SIGSEGV);
}

TEST(system_calls_work_and_block_with_the_pages_closed)
{
    watch_both_ways("calls");
}

TEST(writes_through_pointers_in_memory_are_counted)
{
    json_t *watch = watch_exactly("--values big", "indirect");
    assert_int_equal(number(watch, "hits_at_most"), number(watch, "hits"));
    json_t *first = json_array_get(json_object_get(watch, "changes"), 0);
    assert_string_equal(json_string_value(json_object_get(first, "part")), "[9000]");
    assert_int_equal(number(first, "old"), 0);
    assert_int_equal(number(first, "new"), 'c');
}

TEST(a_write_that_leaves_no_trace_is_said_to_be_unseen)
{
    json_t *watch = watch_exactly("big", "rewrites");
    if (number(watch, "hits") == 0)
        skip_because("no network interface has an address");
    assert_true(json_is_null(json_object_get(watch, "hits_at_most")));
    assert_contains(read_text_file("out"), "could not be seen");
}

TEST(children_fork_spawn_and_exec)
{
    watch_both_ways("children");
}

TEST(accesses_at_the_edges_are_judged_by_every_byte)
{
    watch_both_ways("edges");
}

TEST(neighbours_compute_what_they_would_alone)
{
    watch_both_ways("arithmetic");
}

TEST(a_moved_range_ends_with_a_notice)
{
    watch_exactly("--from ready '*region'", "remaps");
    assert_contains(shell_ok("pevkit watch --from ready '*region' -- guarded remaps").err,
                    "unmapped or moved");
}

TEST(time_unguarded_is_reported)
{
    struct shell_result result = shell_ok("pevkit watch page.cells -- guarded unlisted");
    assert_contains(result.err, "ran unguarded for");
    assert_contains(result.err, "page.cells: at least");
}

TEST(a_thread_may_have_its_stack_beside_the_range)
{
    shell_ok("pevkit watch --from ready '*region' -- guarded own_stack");
}

TEST(threads_may_keep_their_ids_in_the_range)
{
    struct shell_result result = shell_ok("pevkit watch page.cells -- guarded ids");
    assert_contains(result.err, "control block or id lies in the guarded pages");
    assert_contains(result.err, "page.cells: at least");
}

TEST(a_stopped_program_runs_on_without_the_guard)
{
    struct shell_result result =
        shell_ok("{ pevkit watch --stop --if 'new < 0' page.cells -- guarded countdown 2>out; "
                 "kill -CONT $(sed -n 's/.*gdb -p \\([0-9]*\\).*/\\1/p' out); } | cat");
    assert_string_equal(result.out, "5\n");
    assert_contains(read_text_file("out"), "0 -> -1");
}

TEST(a_megabyte_has_sites_and_values)
{
    struct shell_result result = shell_unprivileged("pevkit watch big -- guarded fills");
    assert_contains(result.err, "1,048,576 bytes");
    assert_contains(result.err, "guarded.c:");
    result = shell_ok("pevkit watch --values --follow big -- guarded fills");
    assert_contains(result.err, "[1048575]");
}

TEST(values_and_conditions_name_the_element)
{
    json_t *changes = json_object_get(watch_exactly("--values page.cells", "countdown"), "changes");
    assert_int_equal(json_array_size(changes), 5);
    assert_int_equal(number(json_array_get(changes, 4), "old"), -1);
    assert_int_equal(number(json_array_get(changes, 4), "new"), -2);
    shell_ok("pevkit watch --if 'new < 0' --format json -o out page.cells -- guarded countdown");
    assert_int_equal(number(first_watch(), "hits"), 2);
    json_t *site = json_array_get(json_object_get(first_watch(), "sites"), 0);
    assert_string_equal(json_string_value(json_object_get(site, "function")), "countdown");
}

TEST(a_small_watch_in_a_guarded_page_misses_nothing)
{
    assert_contains(shell_ok("pevkit watch page.total page.cells -- guarded countdown").err,
                    "page.total: 1 write");
    assert_contains(shell_ok("pevkit watch page.cells page.total -- guarded countdown").err,
                    "page.total: 1 write");
}

TEST(what_is_unsafe_is_refused)
{
    struct shell_result result = shell("pevkit watch --from ready '*region' -- guarded on_stack");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "it is on a stack");
    result = shell("pevkit watch page.cells -p %d", shell_background("guarded waits"));
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "launched program");
}

TEST(the_program_ends_with_pevkit)
{
    assert_string_equal(shell_ok("mkfifo pipe; pevkit watch page.cells -- guarded waits >pipe & "
                                 "{ read line; kill -KILL $!; cat; echo ended; } <pipe")
                            .out,
                        "ended\n");
}

TEST_MAIN(CASE(threads_and_their_locks_miss_nothing), CASE(job_control_works_while_threads_step),
          CASE(handlers_masks_and_own_protection_are_kept),
          CASE(system_calls_work_and_block_with_the_pages_closed),
          CASE(writes_through_pointers_in_memory_are_counted),
          CASE(a_write_that_leaves_no_trace_is_said_to_be_unseen),
          CASE(children_fork_spawn_and_exec), CASE(accesses_at_the_edges_are_judged_by_every_byte),
          CASE(neighbours_compute_what_they_would_alone), CASE(a_moved_range_ends_with_a_notice),
          CASE(time_unguarded_is_reported), CASE(a_megabyte_has_sites_and_values),
          CASE(values_and_conditions_name_the_element),
          CASE(a_small_watch_in_a_guarded_page_misses_nothing), CASE(what_is_unsafe_is_refused),
          CASE(a_thread_may_have_its_stack_beside_the_range),
          CASE(threads_may_keep_their_ids_in_the_range),
          CASE(a_stopped_program_runs_on_without_the_guard), CASE(the_program_ends_with_pevkit))
