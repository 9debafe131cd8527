/* No command lets a name put a control character in its output. */
#include "crafted.h"

/* ESC, the one-character CSI, DEL and a right-to-left override, in a thread name's 15 bytes. */
#define HOSTILE "evil\033[2J\302\233\177\342\200\256"
#define PROGRAM " -- \"./$EVIL\" \"$EVIL\""

static void assert_harmless(const char *arguments)
{
    static const char *const obeyed[] = {"\033", "\302\233", "\177", "\342\200\256"};
    setenv("EVIL", HOSTILE, true);
    const char *output = shell("pevkit %s 2>&1", arguments).out;
    if (!strstr(output, "evil"))
        fail_msg("pevkit %s did not show the name: %.1000s", arguments, output);
    for (size_t i = 0; i < COUNT_OF(obeyed); i++) {
        const char *found = strstr(output, obeyed[i]);
        if (found)
            fail_msg("pevkit %s printed a control character after: %.*s", arguments,
                     (int)MINIMUM(found - output, 200), found - MINIMUM(found - output, 200));
    }
}

static void assert_harmless_in_text_and_json(const char *command, const char *rest)
{
    assert_harmless(format("%s %s", command, rest));
    assert_harmless(format("%s --format json %s", command, rest));
}

static void build_program(void)
{
    shell_ok("gcc -O1 -g %s -o plain && objcopy --redefine-sym 'renamed=%s' plain '%s' && "
             "yes '%s' | head -n 20 > '%s.c'",
             source_path("tests/limits/hostile.c"), HOSTILE, HOSTILE, HOSTILE, HOSTILE);
}

static void assert_reports_harmless(void)
{
    const char *const formats[] = {"folded", "svg", "html", "firefox", "trace"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_harmless(format("report --format %s", formats[i]));
    assert_harmless_in_text_and_json("report", "");
    assert_harmless_in_text_and_json("report", "--sort comm,dso,sym,srcline,host");
    assert_harmless_in_text_and_json("script", "-F +srcline");
    assert_harmless_in_text_and_json("diff", "perf.data perf.data");
}

TEST(threads_functions_and_files_in_a_recording)
{
    build_program();
    assert_harmless("profile --wall -o perf.data" PROGRAM);
    assert_reports_harmless();
    assert_harmless_in_text_and_json("report", "--weight wall");
    assert_harmless_in_text_and_json("report", "--function \"$EVIL\"");
    assert_harmless_in_text_and_json("annotate", "\"$EVIL\"");
    assert_harmless_in_text_and_json("sched latency", "");
    assert_harmless_in_text_and_json("sched timehist", "");
}

TEST(events_hosts_and_notices_in_a_recording)
{
    struct buffer file = crafted_begin(HOSTILE);
    for (enum feature feature = FEATURE_HOSTNAME; feature <= FEATURE_MACHINE; feature++) {
        size_t start = record_begin(&file, TOOL_FEATURE);
        buffer_append_u64(&file, feature);
        buffer_append_u32(&file, sizeof HOSTILE);
        buffer_append(&file, HOSTILE, sizeof HOSTILE);
        record_end(&file, start);
    }
    size_t start = note_begin(&file, NOTE_NOTICE);
    buffer_append_u32(&file, PEVKIT_NOTICE_ADVICE);
    buffer_append(&file, HOSTILE, sizeof HOSTILE);
    record_end(&file, start);
    crafted_map(&file, 1, CODE_START, "/" HOSTILE);
    crafted_sample(&file, 1, CODE_START);
    crafted_save(&file);
    assert_reports_harmless();
    assert_harmless_in_text_and_json("report", "--stats");
    shell_ok("mkdir ranks && cp perf.data ranks/1 && cp perf.data 'ranks/%s'", HOSTILE);
    assert_harmless_in_text_and_json("report", "ranks");
}

TEST(a_live_program)
{
    build_program();
    assert_harmless_in_text_and_json("top", "-e cpu-clock:u -d 0.01" PROGRAM);
    assert_harmless_in_text_and_json("watch", "counter" PROGRAM);
    assert_harmless_in_text_and_json("watch", "label" PROGRAM);
    assert_harmless_in_text_and_json("stat", "-e \"cpu-clock/name='$EVIL'/\"" PROGRAM);
    assert_harmless("stat -x, -e \"cpu-clock/name='$EVIL'/\"" PROGRAM);
    assert_harmless("stat -j -e \"cpu-clock/name='$EVIL'/\"" PROGRAM);
    assert_harmless_in_text_and_json("attr", PROGRAM);
    assert_harmless_in_text_and_json("compare", "-r 1 -w 0 \"true '$EVIL'\"");
}

TEST(error_messages)
{
    shell_ok("printf '[%%s]\\n%%s = %%s\\n' 'event:%s' '%s' '%s' > expected", HOSTILE, HOSTILE,
             HOSTILE);
    const char *const mistakes[] = {"\"$EVIL\"",
                                    "report \"$EVIL\"",
                                    "report \"--$EVIL\"",
                                    "stat -e \"$EVIL\" true",
                                    "stat \"./$EVIL\"",
                                    "watch \"$EVIL\" -- true",
                                    "watch x --if \"$EVIL\" -- true",
                                    "attr --expect expected -- true",
                                    "compare true --baseline \"$EVIL\""};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_harmless(mistakes[i]);
}

TEST_MAIN(CASE(threads_functions_and_files_in_a_recording),
          CASE(events_hosts_and_notices_in_a_recording), CASE(a_live_program), CASE(error_messages))
