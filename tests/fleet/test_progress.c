#include "base/clock.h"
#include "fleet/fleet.h"

#define ERASED "\r\033[K"

/* Each command reads `slow`, which is fed only after the reader has opened it and waited. */
static void run_slowly(const char *const *commands, size_t count)
{
    shell_ok(RECORD_FAULTS " -- touch_pages 10 10 && pevkit sched record -q -o sched.data -- true");
    struct buffer script = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append_format(
            &script,
            "(mkdir %1$zu; cd %1$zu; mkfifo slow; (sleep 0.6; cat ../%2$s) > slow &" ON_A_TERMINAL
            "'pevkit %3$s' > ../%1$zu.out) &",
            i, strstr(commands[i], "sched") ? "sched.data" : "perf.data", commands[i]);
    shell_ok("%s wait", buffer_text(&script));
    buffer_deinit(&script);
}

TEST(only_a_long_read_on_a_free_terminal_shows_progress)
{
    const char *const commands[] = {
        "report --no-inline ../perf.data slow", "diff --no-inline ../perf.data slow",
        "script --no-inline -i slow -o out", "annotate -i slow uneven_work",
        "sched latency -i slow",
        /* From here on, none. */
        "script --no-inline -i slow", "report --no-inline slow 2>&1 | cat",
        "report --no-inline - < slow"};
    run_slowly(commands, COUNT_OF(commands));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *screen = read_text_file(format("%zu.out", i));
        assert_lacks(screen, "cannot");
        if (i < 5)
            assert_contains(screen, " read\033[K" ERASED);
        else
            assert_lacks(screen, "\033[K");
    }
    uint64_t start = clock_now_ns();
    const char *quick = shell_ok(ON_A_TERMINAL "'pevkit report --no-inline'").out;
    if (clock_now_ns() - start < 500 * NS_PER_MS)
        assert_lacks(quick, "\033[K");
}

TEST_MAIN(CASE(only_a_long_read_on_a_free_terminal_shows_progress))
