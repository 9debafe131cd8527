/* `pevkit watch` on programs that it launches. */
#include "watch/watching.h"

#include "kernel/process_files.h"
#include "kernel/tasks.h"
#include <sched.h>
#include <signal.h>

#ifdef __x86_64__
#define UPDATES 1 /* the workload has an instruction that reads and writes */
#else
#define UPDATES 0
#endif

TEST(hits_are_counted_by_line_and_by_stack)
{
    json_t *counter = watch("counter constructed -- watched count 100");
    assert_int_equal(number(counter, "hits"), 102);
    assert_int_equal(hits_at(counter, "set"), 101);
    assert_int_equal(hits_at(counter, "count"), 1);
    json_t *stack = item(item(counter, "sites", 0), "stacks", 0);
    assert_int_equal(number(stack, "hits"), 100);
    assert_string_equal(string(item(stack, "frames", 1), "function"), "often");
    assert_true(json_is_false(json_object_get(stack, "cut")));
    assert_string_equal(string(item(watch_at(1), "sites", 0), "function"), "construct");
    assert_contains(read_text_file("result.json"), "made by the kernel");
}

static void assert_crowd_loses_nothing(int threads)
{
    /* The total is exact in any case; a machine that is overloaded may starve the reader once. */
    json_t *counter = NULL;
    for (int attempt = 0; attempt < 5 && (!counter || number(counter, "lost")); attempt++) {
        counter = watch(format("counter -- crowd %d 20000", threads));
        assert_int_equal(number(counter, "hits"), 20000);
    }
    assert_int_equal(number(counter, "lost"), 0);
    json_t *stack = item(item(counter, "sites", 0), "stacks", 0);
    assert_int_equal(number(stack, "hits"), 20000);
    assert_true(json_is_false(json_object_get(stack, "cut")));
}

TEST(back_to_back_hits_lose_nothing)
{
    assert_crowd_loses_nothing(1);
}

TEST(a_crowd_of_writers_loses_nothing)
{
    if (shell("grep -q se.slice /proc/self/sched").status != 0)
        skip_because("before Linux 6.12, a user's thread cannot ask to preempt others");
    assert_crowd_loses_nothing(16);
}

TEST(tight_limits_leave_room_for_the_program)
{
    skip_without_watchpoints();
    skip_unless_root();
    skip_if_sanitized("the sanitizer needs terabytes of addresses");
    const char *const limits[] = {"nproc=40", "nproc=70", "nproc=85", "as=250000000",
                                  "as=940000000"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        /* A user who has no other threads. */
        shell_ok("setpriv --reuid=%d --regid=65534 --clear-groups prlimit --stack=1048576 "
                 "--%s " WATCH_JSON "counter -- crowd 30 150",
                 1000000 + getpid(), limits[i]);
        json_t *stack = item(item(watch_at(0), "sites", 0), "stacks", 0);
        assert_int_equal(number(stack, "hits"), 150);
        assert_true(json_is_false(json_object_get(stack, "cut")));
    }
}

TEST(a_cgroups_limit_on_tasks_leaves_room_for_the_program)
{
    skip_unless_in_guest();
    shell_ok(
        "cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; mkdir few; echo 85 >few/pids.max");
    /* Under this policy root, too, gets no real-time thread. */
    assert_int_equal(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
    struct shell_result run =
        shell("echo $$ >/sys/fs/cgroup/few/cgroup.procs; " WATCH_JSON "counter -- crowd 30 150");
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    shell("rmdir /sys/fs/cgroup/few");
    assert_int_equal(run.status, 0);
    assert_int_equal(number(watch_at(0), "hits"), 150);
}

TEST(a_loss_leaves_an_exact_total_or_bounds)
{
    json_t *native = watch("pair.balance odd.across -- watched overflow 3000");
    assert_true(number(native, "lost") > 0);
    assert_int_equal(number(native, "hits"), 3000);
    assert_int_equal(number(native, "hits_at_most"), 3000);
    assert_in_range(3000, number(watch_at(1), "hits"), number(watch_at(1), "hits_at_most"));
    json_t *reads = watch("--read counter -- watched overflow 3000");
    assert_true(number(reads, "lost") > 0);
    assert_in_range(3000 + 3000 * UPDATES, number(reads, "hits"), number(reads, "hits_at_most"));
}

TEST(an_update_is_a_read_and_a_write_and_one_access)
{
    const char *const modes[] = {"", "--values"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        json_t *reads = watch(format("--read %s counter handler -- watched mixed 50", modes[i]));
        assert_int_equal(number(reads, "hits"), 50 + 50 * UPDATES);
        assert_int_equal(hits_at(reads, "load"), 50);
        assert_int_equal(hits_at(reads, "update"), 50 * UPDATES);
        assert_int_equal(hits_at(watch_at(1), "call"), 1);
        json_t *writes = watch(format("%s counter odd.across -- watched mixed 50", modes[i]));
        assert_int_equal(number(writes, "hits"), 50 + 50 * UPDATES);
        assert_int_equal(number(watch_at(1), "hits"), 50);
        json_t *both = watch(format("--access %s counter -- watched mixed 50", modes[i]));
        assert_int_equal(number(both, "hits"), 100 + 50 * UPDATES);
    }
}

TEST(calls_of_a_function_are_counted)
{
    json_t *calls = watch("--exec set -- watched count 30");
    assert_int_equal(number(calls, "hits"), 31);
    assert_string_equal(string(item(calls, "sites", 0), "function"), "set");
}

TEST(a_copied_functions_count_is_a_lower_bound)
{
    shell_ok("gcc -O2 -fipa-cp-clone -g %s -o copied", source_path("tests/watch/copied.c"));
    watch("--exec inlined folded split cloned -- ./copied");
    for (size_t i = 0; i < 4; i++) {
        assert_true(json_is_null(json_object_get(watch_at(i), "hits_at_most")));
        assert_in_range(number(watch_at(i), "hits"), 1, 10);
    }
    assert_contains(read_text_file("result.json"), "'inlined' was inlined in some callers");
    watch("--exec whole only_cloned $(nm copied | grep -o ' cloned[.].*') -- ./copied");
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(number(watch_at(i), "hits_at_most"), i ? 10 : 11);
    const char *told = shell_ok("pevkit watch --from inlined total -- ./copied").err;
    assert_contains(told, "do not start the watch");
    assert_contains(told, "total: at least");
    told = shell_ok("strip -g copied && pevkit watch --exec cloned -- ./copied").err;
    assert_contains(told, "has a copy, 'cloned.constprop.0");
    assert_contains(told, "cloned: at least 1 call ");
}

TEST(go_names_are_written_as_in_go)
{
    skip_unless_installed("go");
    shell_ok("GOCACHE=$PWD/cache go build -o named %s", source_path("tests/watch/named.go"));
    json_t *calls = watch("--exec main.descend 'main.(*account).deposit' unicode/utf8.RuneCount "
                          "main.generic -- env GODEBUG=asyncpreemptoff=1 ./named");
    assert_int_equal(number(calls, "hits"), 10);
    assert_int_equal(number(calls, "hits_at_most"), 10);
    assert_contains(read_text_file("result.json"), "Go preempts");
    json_t *deepest = item(item(calls, "sites", 0), "stacks", 0);
    assert_string_equal(string(item(deepest, "frames", 0), "function"), "main.descend");
    for (size_t i = 1; i < 4; i++)
        assert_int_equal(number(watch_at(i), "hits"), 1);

    watch("--values --from utf8.RuneCount 'main.history[2]' -- ./named");
    assert_int_equal(number(item(watch_at(0), "changes", 0), "new"), 1);
    watch("--values --from account.deposit main.current.Balance -- ./named");
    assert_int_equal(number(item(watch_at(0), "changes", 0), "new"), 5);
    assert_int_equal(number(watch("main.counter main.config.ID config.ID -- ./named"), "hits"), 10);
    for (size_t i = 1; i < 3; i++)
        assert_string_equal(string(watch_at(i), "type"), "int32");

    const char *const mistakes[][2] = {
        {"main.countre", "Did you mean 'main.counter'?"},
        {"main.config.Id", "main.account has no member 'Id'"},
        {"main.descend", "use --exec"},
        {"--exec main.small", "//go:noinline"},
        {"--from main.descend 'main.history[3]'", "its length is 3"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_contains(shell("pevkit watch %s -- ./named", mistakes[i][0]).err, mistakes[i][1]);
}

TEST(threads_forks_and_wrappers_are_followed)
{
    const char *const modes[] = {"", "--values"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_int_equal(number(watch(format("%s counter -- watched race 50", modes[i])), "hits"),
                         150);
        assert_int_equal(number(watch(format("%s counter -- watched fork 10", modes[i])), "hits"),
                         33);
        json_t *wrapped =
            watch(format("%s constructed -- sh -c 'watched; exec watched'", modes[i]));
        assert_int_equal(number(wrapped, "hits"), 2);
    }
}

TEST(libraries_are_watched_before_their_constructors)
{
    const char *const modes[] = {"", "--values"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        json_t *linked = watch(format("%s linked_counter libwatched_plugin.so:plugin_counter -- "
                                      "watched libraries 3",
                                      modes[i]));
        assert_int_equal(number(linked, "hits"), 2);
        assert_int_equal(number(watch_at(1), "hits"), 6);
    }
}

TEST(a_pointer_is_followed_once_it_holds_something)
{
    json_t *balance = watch("--values --from serve 'current->balance' -- watched heap 3");
    assert_int_equal(number(balance, "hits"), 3);
    assert_int_equal(number(item(balance, "changes", 0), "old"), 100);
    assert_int_equal(number(watch("--from serve 'current->balance' -- watched heap 4"), "hits"), 4);
}

TEST(one_writers_values_are_exact_and_in_order)
{
    json_t *counter = watch("--values counter -- watched count 200");
    assert_int_equal(count_of(counter, "changes"), 202);
    for (size_t i = 0; i < 200; i++) {
        assert_int_equal(number(item(counter, "changes", i), "old"), i);
        assert_int_equal(number(item(counter, "changes", i), "new"), i + 1);
    }
    assert_int_equal(hits_at(counter, "set"), 201);
    json_t *member = item(watch("--values pair -- watched mixed 1"), "changes", 0);
    assert_string_equal(string(member, "part"), ".balance");
}

TEST(racing_writers_never_get_each_others_values)
{
    json_t *counter = watch("--values counter -- watched race 500");
    assert_int_equal(number(counter, "hits"), 1500);
    assert_int_equal(count_of(counter, "changes") + number(counter, "hits_without_values"), 1500);
    for (size_t i = 0; i < count_of(counter, "changes"); i++) {
        json_t *change = item(counter, "changes", i);
        assert_int_equal(number(change, "new") / 1000000, number(change, "tid"));
    }
}

TEST(a_condition_finds_who_set_it_negative_and_stops_there)
{
    json_t *counter = watch("--if 'new < 0' counter -- watched count 20");
    assert_int_equal(number(counter, "hits"), 1);
    assert_int_equal(number(item(counter, "changes", 0), "old"), 20);

    shell_ok(WATCH_JSON "--if 'new < 0' --stop counter -- watched count 20 >/dev/null 2>&1");
    pid_t pid = (pid_t)number(parse_json(read_text_file("result.json")), "stopped_pid");
    struct task_status status;
    while (task_read_status(pid, &status) && status.state != 'T')
        usleep(1000);
    long value = 0;
    uint64_t address = strtoull(string(watch_at(0), "address"), NULL, 0);
    bool was_read = process_read_memory((uint32_t)pid, address, &value, sizeof value);
    kill(pid, SIGKILL);
    assert_true(was_read);
    assert_int_equal(value, -5);
}

TEST(a_condition_blames_no_thread_for_anothers_value)
{
    json_t *balance = watch("--if 'new < 0' --follow --record hits.data balance -- racers && "
                            "mv result.json all && sed '/^{\"time_ns/d' all >result.json");
    assert_lacks(read_text_file("all"), "innocent");
    assert_in_range(2, number(balance, "hits"), number(balance, "hits_at_most"));
    assert_int_equal(number(balance, "hits") + number(balance, "hits_without_values"),
                     number(balance, "hits_at_most"));
    assert_int_equal(count_of(balance, "sites"), 1);
    assert_int_equal(number(item(balance, "sites", 0), "hits"), number(balance, "hits"));
    const char *folded = shell_ok("pevkit report -i hits.data --format folded").out;
    assert_contains(folded, "guilty");
    assert_lacks(folded, "innocent");

    shell_ok(WATCH_JSON "--if 'new < 0' --stop balance -- racers >/dev/null 2>&1");
    json_t *result = parse_json(read_text_file("result.json"));
    kill((pid_t)number(result, "stopped_pid"), SIGKILL);
    assert_int_equal(number(watch_at(0), "hits"), 1);
    assert_string_equal(string(item(watch_at(0), "sites", 0), "function"), "guilty");
}

TEST(a_crash_shows_the_last_hits)
{
    skip_without_watchpoints();
    struct shell_result run = shell("ulimit -c 0; pevkit watch counter -- watched crash 3");
    assert_int_equal(run.status, 128 + SIGABRT);
    assert_contains(run.err, "crashed with SIGABRT");
    assert_contains(strstr(run.err, "The last hits"), "often");
}

/* Both of these watches take two slots on x86, whose samples must be joined. */
TEST(the_last_hit_is_the_latest_whichever_thread_made_it)
{
    skip_without_watchpoints();
    const char *const watches[] = {"odd.across", "--read counter"};
    for (size_t i = 0; i < COUNT_OF(watches); i++) {
        shell("ulimit -c 0; " WATCH_JSON "%s -- watched relay 5", watches[i]);
        json_t *result = parse_json(read_text_file("result.json"));
        json_t *latest = item(result, "last_hits", 0);
        assert_int_equal(number(latest, "tid"), number(latest, "pid"));
        for (size_t age = 1; age < count_of(result, "last_hits"); age++)
            assert_true(number(item(result, "last_hits", age), "time_ns") <=
                        number(item(result, "last_hits", age - 1), "time_ns"));
    }
    shell("ulimit -c 0; " WATCH_JSON "--follow odd.across -- watched relay 5");
    shell_ok("grep -o '^{\"time_ns\": [0-9]*' result.json | head -n 10 | sort -c -n -k 2");
}

TEST(hits_are_printed_as_they_come)
{
    skip_without_watchpoints();
    /* The storm never ends, so only a printed hit can end the pipeline. */
    struct shell_result run = shell("pevkit watch --follow --values --duration 60 counter -o - -- "
                                    "sh -c 'echo $$ >pid; exec watched storm >/dev/null' | "
                                    "{ head -n 3; kill $(cat pid); }");
    assert_contains(run.out, "counter: 1 -> 2  in set");
}

TEST(a_recording_has_the_same_stacks)
{
    const char *const modes[] = {"", "--values"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        watch(format("%s --record hits.data counter constructed -- watched count 40", modes[i]));
        assert_contains(shell_ok("pevkit report -i hits.data --format folded").out,
                        ";main;count;often;set 40\n");
        assert_contains(shell_ok("pevkit report -i hits.data --stats").out,
                        "SAMPLE events:         43");
    }
}

TEST(root_sees_the_kernels_writes)
{
    skip_unless_root();
    skip_without_watchpoints();
    shell_ok(WATCH_JSON "counter -- watched kernel");
    if (json_is_false(json_object_get(watch_at(0), "sees_kernel")))
        skip_because("this CPU's watchpoints are not known to see the kernel's accesses");
    assert_true(number(watch_at(0), "hits") >= 1);
    assert_contains(read_text_file("result.json"), "let_kernel_write");
    assert_lacks(read_text_file("result.json"), "made by the kernel");
}

TEST(an_ignored_signal_interrupts_nothing)
{
#ifndef __x86_64__
    skip_because("only on x86-64 can a tracer restart a wait that has failed");
#endif
    assert_int_equal(number(watch("--values counter -- watched epoll"), "hits"), 0);
}

TEST(hits_and_values_in_cpython_agree_with_gdb)
{
    skip_unless_installed("gdb");
    skip_unless_installed("python3.11-dbg");
    const char *python = "/usr/bin/python3 -I -S -c 'kept = [[] for _ in range(30000)]'";
    const char *name = "_PyRuntime._main_interpreter.gc.generations[1].count";
    write_text_file("script",
                    format("starti\nwatch -l %s\ncommands\ncontinue\nend\ncontinue\n", name));
    const char *told =
        shell_ok("gdb -nx -batch -iex 'set auto-load off' -x script --args %s", python).out;
    json_t *counter = watch(format("--values '%s' -- %s", name, python));
    assert_true(count_of(counter, "changes") > 40);
    for (size_t i = 0; i < count_of(counter, "changes"); i++) {
        json_int_t before = number(item(counter, "changes", i), "old");
        json_int_t after = number(item(counter, "changes", i), "new");
        /* gdb passes over a write that changes nothing. */
        if (before == after)
            continue;
        assert_non_null(told = strstr(told, "Old value = "));
        assert_true(text_starts_with(
            told++, format("Old value = %lld\nNew value = %lld\n", before, after)));
    }
    assert_lacks(told, "Old value = ");
    assert_int_equal(number(watch(format("'%s' -- %s", name, python)), "hits"),
                     number(counter, "hits"));
}

TEST(a_kernel_variable_is_watched_on_all_cpus)
{
    skip_unless_in_guest();
    shell_ok(WATCH_JSON "-a kernel:total_forks -- sh -c 'sh -c :; sh -c :; :'");
    assert_true(number(watch_at(0), "hits") >= 2);
    assert_string_equal(string(item(watch_at(0), "sites", 0), "function"), "copy_process");
}

TEST(an_address_that_is_not_mapped_gets_a_notice)
{
    assert_int_equal(number(watch("0x1000/8 -- watched"), "hits"), 0);
    assert_contains(read_text_file("result.json"), "nothing is mapped at '0x1000/8'");
}

TEST(mistakes_are_named)
{
    const char *const cases[][2] = {
        {"counter", "nothing to measure"},
        {"-- watched", "nothing to watch"},
        {"no_such_name -- watched", "no_such_name"},
        {"'current->id' -- watched", "--from"},
        {"--from serve counter -- watched count", "never reached serve"},
        {"--from no_such_function counter -- watched", "no_such_function"},
        {"--exec --values set -- watched", "no values"},
        {"--exec --read set -- watched", "--exec cannot"},
        {"--if 'new <' counter -- watched", "new"},
        {"--if 'new < 0' --if 'old > 0' counter -- watched", "'new < 0' was given already"},
        {"--from serve --from set counter -- watched", "'serve' was given already"},
        {"--values counter -a", "-p PID"},
        {"counter 'spare[0]' 'spare[1]' 'spare[2]' 'spare[3]' -- watched", "registers are in use"},
    };
    skip_without_watchpoints();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shell_result run = shell("pevkit watch %s", cases[i][0]);
        assert_contains(run.err, cases[i][1]);
        assert_int_equal(run.status, 125);
    }
    assert_int_equal(shell("pevkit watch counter -- no-such-command").status, 127);
}

TEST(the_manuals_examples_give_todays_lines)
{
    shell_ok("places() { grep -oE '[a-z_]+  watched.c:[0-9]+' | sort -u; }; places <'%s' >manual; "
             "(pevkit watch counter -- watched count 20; "
             "pevkit watch --values --from serve 'current->balance' -- watched heap 3) 2>&1 | "
             "places >real; [ -s manual ]",
             source_path("docs/watch.md"));
    assert_string_equal(shell_ok("comm -23 manual real").out, "");
}

TEST_MAIN(CASE(hits_are_counted_by_line_and_by_stack), CASE(back_to_back_hits_lose_nothing),
          CASE(a_crowd_of_writers_loses_nothing), CASE(tight_limits_leave_room_for_the_program),
          CASE(a_cgroups_limit_on_tasks_leaves_room_for_the_program),
          CASE(a_loss_leaves_an_exact_total_or_bounds),
          CASE(an_update_is_a_read_and_a_write_and_one_access),
          CASE(calls_of_a_function_are_counted), CASE(a_copied_functions_count_is_a_lower_bound),
          CASE(go_names_are_written_as_in_go), CASE(threads_forks_and_wrappers_are_followed),
          CASE(libraries_are_watched_before_their_constructors),
          CASE(a_pointer_is_followed_once_it_holds_something),
          CASE(one_writers_values_are_exact_and_in_order),
          CASE(racing_writers_never_get_each_others_values),
          CASE(a_condition_finds_who_set_it_negative_and_stops_there),
          CASE(a_condition_blames_no_thread_for_anothers_value), CASE(a_crash_shows_the_last_hits),
          CASE(the_last_hit_is_the_latest_whichever_thread_made_it),
          CASE(hits_are_printed_as_they_come), CASE(a_recording_has_the_same_stacks),
          CASE(root_sees_the_kernels_writes), CASE(an_ignored_signal_interrupts_nothing),
          CASE(hits_and_values_in_cpython_agree_with_gdb),
          CASE(a_kernel_variable_is_watched_on_all_cpus),
          CASE(an_address_that_is_not_mapped_gets_a_notice), CASE(mistakes_are_named),
          CASE(the_manuals_examples_give_todays_lines))
