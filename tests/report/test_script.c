/* `pevkit script` on recordings whose every sample is known, and tracepoints' fields. */
#include "export/tracepoint.h"
#include "report/scripted.h"

TEST(text_has_perfs_shape)
{
    WRITE_SCRIPTED("perf.data", {.stack = "main>work", .period = 9},
                   {.stack = "?", .tid = 101, .thread = "other", .end = ENDS_CUT});
    assert_string_equal(shell_ok("pevkit script --event cpu-clock").out,
                        "app   100     1.000000:          9 cpu-clock: \n"
                        "\t          400004 work+0x4 (/nowhere/app)\n"
                        "\t          400014 main+0x4 (/nowhere/app)\n\n"
                        "other   101     2.000000:          1 cpu-clock: \n"
                        "\t          40fff4 [unknown] (/nowhere/app)\n"
                        "\t               0 [cut] ([unknown])\n\n");
    assert_string_equal(shell_ok("pevkit script -F pid,tid,time --ns --tid 101").out,
                        "  100/101       2.000000000: \n");
    assert_contains(shell("pevkit script -S file://names").err, "no file:// lists");
    assert_string_equal(shell_ok("pevkit script -G -F ip,sym -S work").out,
                        "           400004 work\n");
    assert_lacks(shell_ok("pevkit script -F -dso --time ,1.5").out, "nowhere");
    assert_refused("script -F iregs", "no field 'iregs'");
    assert_refused("script -F +cpu", "recorded without 'cpu'");
    assert_refused("script --event cycles", "no event 'cycles'");
    assert_refused("script -o perf.data", "would destroy");
}

TEST(hostile_names_stay_text)
{
    WRITE_SCRIPTED("perf.data", {.stack = HOSTILE_FUNCTION, .thread = HOSTILE_THREAD});
    const char *text = shell_ok("pevkit script").out;
    assert_null(strpbrk(text, "\033\a\xff"));
    assert_contains(text, "a;b\\x0a");
    json_t *samples = member(parse_json(shell_ok("pevkit script --format json").out), "samples");
    json_t *frame = json_array_get(member(json_array_get(samples, 0), "frames"), 0);
    assert_string_equal(json_string_value(member(frame, "function")), HOSTILE_FUNCTION);
}

#define FIELDS                                                                                     \
    "name: demo\nID: 7\nformat:\n"                                                                 \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"                       \
    "\tfield:int state;\toffset:4;\tsize:4;\tsigned:1;\n"                                          \
    "\tfield:char comm[4];\toffset:8;\tsize:4;\tsigned:0;\n"                                       \
    "\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;\n\nprint fmt: "
#define USUAL_PRINT                                                                                \
    "\"%s at %s is %s %#lx\", REC->comm, __get_str(path), (REC->state & ((1 << 2) - 1)) ? "        \
    "__print_flags(REC->state, \"|\", { 0x1, \"S\" }, { 2, \"D\" }) : \"R\", (long)REC->state\n"

static const char raw[] = "\7\0\0\0\2\0\0\0ab\033d\20\0\3\0/x";

/* NULL if the format is refused. */
static const char *decode(const char *format_text, size_t size)
{
    AUTO(tracepoint) struct tracepoint *tracepoint = NULL;
    if (error_discard(tracepoint_create(
            &(struct pevkit_event_info){.tracepoint_format = format_text}, &tracepoint)))
        return NULL;
    AUTO(buffer) struct buffer text = {0};
    assert_ok(tracepoint_append_text(tracepoint,
                                     &(struct pevkit_sample){.raw = raw, .raw_size = size}, &text));
    return format("%s", buffer_text(&text));
}

TEST(tracepoints_print_only_what_is_safe)
{
    const char *pairs = "state=2 comm=ab\\x1bd path=/x";
    assert_string_equal(decode(FIELDS USUAL_PRINT, sizeof raw), "ab\\x1bd at /x is D 0x2");
    assert_string_equal(decode(FIELDS USUAL_PRINT, 16), "state=2 comm=ab\\x1bd path=?");
    assert_string_equal(decode(FIELDS "\"%d\", REC->state / 0\n", sizeof raw), pairs);
    assert_string_equal(decode(FIELDS "\"%d\", REC->comm[99999999]\n", sizeof raw), pairs);
    assert_string_equal(decode(FIELDS "\"%n\", REC->state\n", sizeof raw), pairs);
    assert_string_equal(decode(FIELDS "\"%pI6\", REC->state\n", sizeof raw), pairs);
    assert_null(decode("name: x\n", sizeof raw));
}

TEST(damaged_formats_do_no_harm)
{
    static const char alphabet[] = "(){}[],?:&|<>=!+-*~\"%\\ \n\t;019sxpR_";
    uint64_t seed = 1;
    size_t decoded = 0;
    for (int round = 0; round < 5000; round++) {
        char text[] = FIELDS USUAL_PRINT;
        for (int change = 0; change <= round % 3; change++) {
            size_t place = random_next(&seed) % (sizeof text - 1);
            size_t gap = 1 + random_next(&seed) % 12;
            if (random_next(&seed) % 2 && place + gap < sizeof text)
                memmove(text + place, text + place + gap, sizeof text - place - gap);
            else
                text[place] = alphabet[random_next(&seed) % (sizeof alphabet - 1)];
        }
        const char *result = decode(text, sizeof raw);
        decoded += result != NULL;
        assert_null(strchr(result ? result : "", '\033'));
    }
    assert_true(decoded > 0);
}

TEST_MAIN(CASE(text_has_perfs_shape), CASE(hostile_names_stay_text),
          CASE(tracepoints_print_only_what_is_safe), CASE(damaged_formats_do_no_harm))
