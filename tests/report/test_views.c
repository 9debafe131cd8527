/* `pevkit report` on recordings whose every sample is known. */
#include "report/scripted.h"

static void write_usual(void)
{
    WRITE_SCRIPTED("perf.data", {.stack = "main>parse>parse>lex", .count = 4},
                   {.stack = "main>parse", .count = 1},
                   {.stack = "main>emit>lex", .count = 3, .tid = 101, .thread = "worker"},
                   {.stack = "emit>?", .count = 2, .tid = 200, .thread = "other", .end = ENDS_CUT});
}

static const char *report(const char *arguments)
{
    return shell_ok("pevkit report %s", arguments).out;
}

/* With each run of spaces as one. */
static const char *squeezed(const char *arguments)
{
    return shell_ok("pevkit report %s >out && tr -s ' ' <out", arguments).out;
}

TEST(folded_stacks_are_exact)
{
    write_usual();
    assert_string_equal(report("--format folded"), "app;main;parse 1\n"
                                                   "app;main;parse;parse;lex 4\n"
                                                   "other;[cut];emit;[unknown in app] 2\n"
                                                   "worker;main;emit;lex 3\n");
    assert_string_equal(report("--format folded -i - <perf.data"), report("--format folded"));
    assert_contains(report("--format folded -i perf.data -i perf.data"), "main;emit;lex 6\n");
}

TEST(the_overview_leads_with_the_answer)
{
    write_usual();
    const char *text = squeezed("");
    assert_contains(text, "in 10 samples, 3 threads, 2 stacks cut (20.0%)\n\n"
                          " Self Total Module Function\n 70.00% 70.00% app lex\n");
    assert_contains(text, " 10.00% 50.00% app parse\n");
    assert_contains(text, " 30.00% worker\n");
    assert_contains(text, " 30.00% 30.00% └ emit → lex\n");
    assert_contains(shell_ok("pevkit report").err, "names are missing in " SCRIPTED_MODULE);
}

TEST(tables_follow_their_keys)
{
    write_usual();
    assert_contains(squeezed("-s sym --children"), "Function\n - 80.00% main\n");
    assert_contains(squeezed("-s sym --no-children -n"), "Function\n 70.00% 7 lex\n");
    assert_contains(squeezed("-s tid"), " 50.00% 100:app\n 30.00% 101:worker\n");
    assert_contains(squeezed("-s tgid"), " 80.00% 100:app\n 20.00% 200:other\n");
    assert_contains(squeezed("-s dso"), " 100.00% 100.00% app\n");
    assert_contains(squeezed("-s comm,sym"), " 30.00% 30.00% worker lex\n");
    assert_contains(squeezed("-s sym --percent-limit 50"), "lex\n and 30.00% in 2 more\n");
}

TEST(trees_go_both_ways)
{
    write_usual();
    assert_contains(squeezed("-g caller"), " 80.00% - main\n 50.00% 10.00% ├ parse\n");
    assert_string_equal(report("-g"), report("-g caller"));
    assert_string_equal(report("-g --stdio"), report("-g caller"));
    assert_contains(squeezed("-g graph,0.5,callee"),
                    " 70.00% lex\n 40.00% ├ parse ← main\n 30.00% └ emit ← main\n");
    const char *around = squeezed("--function emit");
    assert_contains(around, " 50.00% emit\n 30.00% ├ main\n 20.00% └ [cut]\n");
    assert_contains(around, " 50.00% - emit\n 30.00% 30.00% ├ lex\n");
    assert_refused("report --function emot", "Did you mean 'emit'?");
}

TEST(filters_choose_samples)
{
    write_usual();
    const char *worker = "worker;main;emit;lex 3\n";
    assert_string_equal(report("--format folded --tid 101"), worker);
    assert_string_equal(report("--format folded --comms x,worker"), worker);
    assert_string_equal(report("--format folded --time 6,8"), worker);
    assert_string_equal(report("--format folded --time 50%-80% --dsos app"), worker);
    assert_string_equal(report("--format folded --pid 100 -S parse"), "app;main;parse 1\n");
    assert_contains(squeezed("--tid 101"), "3 of 10 samples");
    assert_contains(squeezed("--tid 101"), " 30.00% 30.00% app lex");
    assert_contains(squeezed("--tid 101 --percentage relative"), " 100.00% 100.00% app lex");
    assert_contains(shell_ok("pevkit report --dsos libc.so.6").err, "no sample passes");
}

TEST(events_are_weighed_apart)
{
    WRITE_SCRIPTED("perf.data", {.stack = "main>often", .count = 3, .period = 10},
                   {.stack = "main>heavy", .period = 70, .lost_before = 7},
                   {.stack = "main>faulty", .event = 1});
    const char *text = squeezed("");
    assert_contains(text, " 70.00% 70.00% app heavy\n 30.00% 30.00% app often\n\n");
    assert_contains(text, " 100.00% 100.00% app faulty\n");
    assert_contains(text, "7 lost");
    struct shell_result folded = shell_ok("pevkit report --format folded");
    assert_string_equal(folded.out, "app;main;heavy 1\napp;main;often 3\n");
    assert_contains(folded.err, "stacks of cpu-clock, one of 2 events");
    assert_string_equal(report("--format folded --event page-faults"), "app;main;faulty 1\n");
    assert_contains(squeezed("--stats"), " SAMPLE events: 5 ");
    assert_refused("report --event cycles", "cpu-clock, page-faults:u");
}

TEST(a_walk_is_whole_only_at_a_root)
{
    WRITE_SCRIPTED("perf.data", {.stack = "?>main>a", .end = ENDS_UNSAID},
                   {.stack = "b>a", .end = ENDS_UNSAID}, {.stack = "clone3", .end = ENDS_UNSAID},
                   {.stack = "clone3>c", .end = ENDS_UNSAID});
    assert_string_equal(report("--format folded"), "app;[cut];b;a 1\napp;[cut];clone3 1\n"
                                                   "app;[unknown in app];main;a 1\n"
                                                   "app;clone3;c 1\n");
}

TEST(copies_of_a_function_are_one_row)
{
    WRITE_SCRIPTED("perf.data", {.stack = "f"}, {.stack = "f.isra.0"}, {.stack = "_ZN1a1gEi"},
                   {.stack = "_ZN1a1gEi.isra.0"});
    assert_contains(squeezed("-s sym"), " 50.00% 50.00% f\n 50.00% 50.00% a::g\n");
}

TEST(hostile_names_stay_text)
{
    WRITE_SCRIPTED("perf.data", {.stack = "main>" HOSTILE_FUNCTION, .thread = HOSTILE_THREAD});
    assert_string_equal(report("--format folded"),
                        "a:b\\x0a\\x1b[2J\\xff\";main;"
                        "f:g\\x0a\\x1b]0:x\\x07\\xe2\\x80\\xae\"</script 1\n");
    const char *text = report("-s comm,tid,sym -g callee; pevkit report");
    assert_null(strpbrk(text, "\033\a\xff"));
    assert_contains(text, "f;g\\x0a");
    json_t *events = member(parse_json(report("-s comm,sym --format json")), "events");
    json_t *row = json_array_get(member(json_array_get(events, 0), "rows"), 0);
    assert_string_equal(json_string_value(member(row, "function")), HOSTILE_FUNCTION);
    assert_string_equal(json_string_value(member(row, "comm")), "a;b\n\033[2J\xef\xbf\xbd\"");
}

TEST(random_stacks_add_up)
{
    uint64_t seed = 7;
    struct scripted_sample samples[200] = {0};
    json_int_t self[6] = {0};
    json_int_t total[6] = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *stack = format("%24s", "");
        size_t depth = 1 + random_next(&seed) % 12;
        for (size_t j = 0; j < depth; j++) {
            stack[2 * j] = (char)('a' + random_next(&seed) % COUNT_OF(self));
            stack[2 * j + 1] = j + 1 < depth ? '>' : '\0';
        }
        samples[i] = (struct scripted_sample){.stack = stack, .period = 1 + i % 9};
        self[stack[2 * depth - 2] - 'a'] += (json_int_t)samples[i].period;
        for (size_t j = 0; j < COUNT_OF(total); j++)
            total[j] += strchr(stack, (int)('a' + j)) ? (json_int_t)samples[i].period : 0;
    }
    write_scripted("perf.data", samples, COUNT_OF(samples));
    for (size_t i = 0; i < COUNT_OF(self); i++) {
        json_t *document =
            parse_json(report(format("--format json --function %c", (int)('a' + i))));
        json_t *event = json_array_get(member(document, "events"), 0);
        json_t *down = json_array_get(member(event, "top_down"), 0);
        json_t *up = json_array_get(member(event, "bottom_up"), 0);
        json_t *row = json_array_get(member(event, "rows"), i);
        int function = json_string_value(member(row, "function"))[0] - 'a';
        assert_int_equal(json_integer_value(member(member(row, "self"), "weight")), self[function]);
        assert_int_equal(json_integer_value(member(member(row, "total"), "weight")),
                         total[function]);
        assert_int_equal(json_integer_value(member(member(down, "self"), "weight")), self[i]);
        assert_int_equal(json_integer_value(member(member(down, "total"), "weight")), total[i]);
        assert_int_equal(json_integer_value(member(member(up, "total"), "weight")), total[i]);
    }
}

TEST(bad_input_is_explained)
{
    write_usual();
    write_scripted("empty.data", NULL, 0);
    assert_contains(shell_ok("pevkit report -i empty.data").err, "holds no samples");
    parse_json(report("-i empty.data --format json"));
    assert_contains(shell_ok("head -c -200 perf.data >short && pevkit report -i short").err,
                    "truncated");
    assert_contains(shell_ok("head -c 3000 perf.data >short && pevkit report -i short").err,
                    "truncated");
    write_text_file("notes", "This is not a recording, though it is long enough to be one.\n");
    assert_refused("report -i notes", "notes");
    assert_refused("report -i absent", "absent");
    assert_refused("report -s cpu", "cannot sort by 'cpu'");
    assert_refused("report -g fractal", "fractal");
    assert_refused("sched map", "no command 'sched map'");
    assert_refused("report --tui", "--tui");
    assert_refused("report --time 5,2", "not a range of time");
    assert_refused("report --time 10%/2 -i - <perf.data", "share of the time");
    assert_refused("report -o /dev/full", "cannot write");
    assert_refused("report -o ./perf.data", "would destroy the recording");
    assert_contains(report("-o out && cat out"), "10 samples");
}

TEST_MAIN(CASE(folded_stacks_are_exact), CASE(the_overview_leads_with_the_answer),
          CASE(tables_follow_their_keys), CASE(trees_go_both_ways), CASE(filters_choose_samples),
          CASE(events_are_weighed_apart), CASE(a_walk_is_whole_only_at_a_root),
          CASE(copies_of_a_function_are_one_row), CASE(hostile_names_stay_text),
          CASE(random_stacks_add_up), CASE(bad_input_is_explained))
