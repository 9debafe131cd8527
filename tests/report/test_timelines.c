/* The formats that show time: Firefox's and the trace. */
#include "report/scripted.h"

static void write_recording(void)
{
    WRITE_SCRIPTED(
        "perf.data", {.stack = "main>left", .count = 2, .period = 1000000000},
        {.stack = "main>right>leaf", .period = 1000000000},
        {.stack = HOSTILE_FUNCTION, .thread = HOSTILE_THREAD, .tid = 201, .period = 1000000000},
        {.stack = "main>left", .period = 1000000000});
}

static json_t *cell(json_t *thread, const char *table, json_t *row, const char *column)
{
    json_t *contents = member(thread, table);
    json_t *cells = json_array_get(member(contents, "data"), (size_t)json_integer_value(row));
    return json_array_get(cells,
                          (size_t)json_integer_value(member(member(contents, "schema"), column)));
}

static const char *gecko_stack(json_t *thread, json_t *stack)
{
    if (json_is_null(stack))
        return "";
    json_t *location =
        cell(thread, "frameTable", cell(thread, "stackTable", stack, "frame"), "location");
    json_t *name =
        json_array_get(member(thread, "stringTable"), (size_t)json_integer_value(location));
    return format("%s>%s", gecko_stack(thread, cell(thread, "stackTable", stack, "prefix")),
                  json_string_value(name));
}

static const char *gecko_samples(json_t *thread)
{
    const char *text = json_string_value(member(thread, "name"));
    for (size_t i = 0; i < json_array_size(member(member(thread, "samples"), "data")); i++) {
        json_auto_t *row = json_integer((json_int_t)i);
        text = format("%s|%g%s", text, json_number_value(cell(thread, "samples", row, "time")),
                      gecko_stack(thread, cell(thread, "samples", row, "stack")));
    }
    return text;
}

TEST(firefox_gets_each_threads_samples_in_order)
{
    write_recording();
    json_t *threads = member(parse_json(shell_ok("pevkit report --format firefox").out), "threads");
    assert_string_equal(
        gecko_samples(json_array_get(threads, 0)),
        "app|0>main (in app)>left (in app)|1000>main (in app)>left (in app)"
        "|2000>main (in app)>right (in app)>leaf (in app)|4000>main (in app)>left (in app)");
    assert_contains(gecko_samples(json_array_get(threads, 1)),
                    "|3000>" HOSTILE_FUNCTION " (in app)");
    parse_json(shell_ok("pevkit report --format firefox --pid 1").out);
}

/* "NAME@START+LENGTH " in milliseconds, for the slices. */
static const char *slices_of(json_t *events)
{
    AUTO(buffer) struct buffer text = {0};
    size_t i;
    json_t *event;
    json_array_foreach(events, i, event)
        if (text_equal(json_string_value(member(event, "ph")), "X"))
            buffer_append_format(&text, "%s@%g+%g ", json_string_value(member(event, "name")),
                                 json_number_value(member(event, "ts")) / 1000,
                                 json_number_value(member(event, "dur")) / 1000);
    return format("%s", buffer_text(&text));
}

static json_t *trace_events(void)
{
    return member(parse_json(shell_ok("pevkit report --format trace").out), "traceEvents");
}

TEST(samples_that_follow_on_share_a_slice)
{
    write_recording();
    assert_string_equal(slices_of(trace_events()),
                        "left@0+2000 main@0+3000 right@2000+1000 leaf@2000+1000 main@4000+1000 "
                        "left@4000+1000 " HOSTILE_FUNCTION "@3000+1000 ");
}

TEST(a_renamed_thread_has_one_track_under_its_last_name)
{
    WRITE_SCRIPTED("perf.data", {.stack = "main", .thread = "early"},
                   {.stack = "main", .thread = "late"});
    json_t *threads = member(parse_json(shell_ok("pevkit report --format firefox").out), "threads");
    assert_int_equal(json_array_size(threads), 1);
    assert_string_equal(gecko_samples(json_array_get(threads, 0)),
                        "late|0>main (in app)|1000>main (in app)");
    const char *trace = shell_ok("pevkit report --format trace").out;
    assert_contains(trace, "\"late\"");
    assert_lacks(trace, "early");
}

static size_t count_events(json_t *events, const char *phase, const char *name)
{
    size_t count = 0;
    size_t i;
    json_t *event;
    json_array_foreach(events, i, event)
        count += text_equal(json_string_value(member(event, "ph")), phase) &&
                 text_equal(json_string_value(member(event, "name")), name);
    return count;
}

#define SLEEPER "sh -c 'sleep 0.2; two_phases 50 0'"

TEST(a_wall_recording_gives_states_cpus_and_waits)
{
    assert_int_equal(shell_unprivileged("pevkit record --wall " SLEEPER).status, 0);
    json_t *events = trace_events();
    assert_true(count_events(events, "X", "Blocked") > 0 &&
                count_events(events, "X", "Running") > 0);
    assert_true(count_events(events, "X", "two_phases") > 0 &&
                count_events(events, "X", "first_phase") > 0);
    json_t *threads = member(
        parse_json(shell_ok("pevkit report --format firefox --weight wall --comms sleep").out),
        "threads");
    assert_true(json_array_size(member(member(json_array_get(threads, 0), "samples"), "data")) >=
                190);
}

TEST(wake_ups_become_arrows)
{
    skip_unless_root();
    shell_ok("pevkit sched record " SLEEPER);
    json_t *events = trace_events();
    assert_true(count_events(events, "s", "wake-up") > 0);
    assert_int_equal(count_events(events, "s", "wake-up"), count_events(events, "f", "wake-up"));
    assert_int_equal(count_events(events, "X", "[unknown]"), 0);
}

TEST_MAIN(CASE(firefox_gets_each_threads_samples_in_order),
          CASE(samples_that_follow_on_share_a_slice),
          CASE(a_renamed_thread_has_one_track_under_its_last_name),
          CASE(a_wall_recording_gives_states_cpus_and_waits), CASE(wake_ups_become_arrows))
