/* Processes with another root and other process ids, which have gone by the time of the report. */
#include "names.h"

static void assert_whole_and_named(const char *folded)
{
    char *rest = format("%s", folded);
    size_t found = 0;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (!strstr(line, ";spin "))
            continue;
        assert_contains(line, ";_start;");
        assert_contains(line, ";main;outer;spin ");
        found++;
    }
    if (!found)
        fail_msg("no stack ends in spin:\n%s", folded);
}

TEST(a_container_has_names_and_whole_stacks)
{
    assert_whole_and_named(folded_stacks_of(in_container("named_work")));
}

TEST(so_has_a_program_that_ends_with_it_at_once)
{
    const char *folded = shell_ok(RECORD "-F 5000 -- %s && " FOLDED "| grep '^copy.*;main '",
                                  in_container("named_work /app/copy briefly"))
                             .out;
    assert_contains(folded, "copy;_start;");
}

TEST(so_has_an_unprivileged_users)
{
    const char *command = in_container("named_work");
    if (shell_unprivileged("unshare --map-root-user true").status != 0)
        skip_because("an unprivileged user may not make namespaces");
    assert_whole_and_named(shell_unprivileged(RECORD "-- %s && " FOLDED, command).out);
}

TEST(pevkit_itself_may_be_in_a_pid_namespace)
{
    skip_without_namespaces();
    static const char *const views_of_proc[] = {"--mount-proc", ""};
    for (size_t i = 0; i < COUNT_OF(views_of_proc); i++) {
        struct shell_result result =
            shell_ok("cp %s work && unshare --map-root-user --pid --fork %s " RECORD
                     "-- ./work && rm work && " FOLDED,
                     workload_path("named_work"), views_of_proc[i]);
        assert_whole_and_named(result.out);
    }
}

TEST_MAIN(CASE(a_container_has_names_and_whole_stacks),
          CASE(so_has_a_program_that_ends_with_it_at_once), CASE(so_has_an_unprivileged_users),
          CASE(pevkit_itself_may_be_in_a_pid_namespace))
