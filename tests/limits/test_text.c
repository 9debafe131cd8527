/* Typed text, expectations and baselines past a limit are refused by name. */
#include "crafted.h"

TEST(one_base_by_many_names)
{
    shell_ok("echo '[event]' > base; for i in $(seq 40); do to=./$to; echo \"[event:${to}base]\"; "
             "done > expected");
    assert_refused("attr --expect expected -- true", "more than 32 bases");
}

TEST(endless_and_deep_text)
{
    assert_refused("attr --expect /dev/zero -- true", "16.0 MB");
    assert_refused("compare true --baseline /dev/zero", "128 MB");
    shell_ok("head -c 1000000 /dev/zero | tr '\\0' '[' > deep");
    assert_refused("compare true --baseline deep", "depth");
    assert_refused("watch \"$(head -c 100000 deep | tr '[' '(')\" -- true", "longer than");
    assert_refused("stat -e \"$(yes cs | head -n 20000 | paste -sd,)\" true", "at most");
    assert_refused("stat -C 0-4000000000 true", "0-4000000000");
}

TEST(the_highest_cpu_number)
{
    assert_refused("stat -C 65536 true", "below 65536");
}

TEST(the_lines_and_events_of_an_expectation)
{
    write_text_file("expected", format("[event]\nconfig=%016384d\n", 0));
    assert_refused("attr --expect expected -- true", "longer than 16.0 KB");
    shell_ok("seq -f '[event-%%.0f]\noptional=1' 16384 > expected");
    capped(0, "attr --expect expected -- true");
    shell_ok("echo '[event]' >> expected");
    assert_refused("attr --expect expected -- true", "more than 16,384 events");
}

static void write_baseline(int commands, int metrics, int runs)
{
    AUTO(buffer) struct buffer text = {0};
    buffer_append_text(&text, "{\"format\": \"pevkit-baseline\", \"version\": 1, \"commands\": [");
    for (int i = 0; i < commands; i++) {
        buffer_append_format(&text, "%s{\"command\": \"%d\", \"runs\": %d, \"metrics\": [",
                             i ? "," : "", i, runs);
        for (int j = 0; j < metrics; j++)
            buffer_append_format(&text, "%s{\"name\": \"%d\", \"unit\": \"\", \"values\": [1]}",
                                 j ? "," : "", j);
        buffer_append_text(&text, "]}");
    }
    buffer_append_text(&text, "]}");
    write_text_file("baseline", buffer_text(&text));
}

TEST(the_counts_of_a_baseline)
{
    write_baseline(1001, 1, 1);
    assert_refused("compare true --baseline baseline", "more than 1000 commands");
    write_baseline(1, 10001, 1);
    assert_refused("compare true --baseline baseline", "more than 10000 metrics");
    write_baseline(1, 1, 100001);
    assert_refused("compare true --baseline baseline", "to 100000 runs");
}

TEST(summaries_of_regions_that_are_too_large)
{
    write_text_file("grow", "truncate -s 4G \"$PEVKIT_REGIONS_OUTPUT\"\n");
    assert_refused("compare 'sh grow'", "limit of 256 MB");
}

TEST_MAIN(CASE(one_base_by_many_names), CASE(endless_and_deep_text), CASE(the_highest_cpu_number),
          CASE(the_lines_and_events_of_an_expectation), CASE(the_counts_of_a_baseline),
          CASE(summaries_of_regions_that_are_too_large))
