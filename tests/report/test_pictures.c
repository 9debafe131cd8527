/* The page, in a real browser, and the SVG flame graph, through a real XML parser. */
#include "report/scripted.h"

#define MARKUP " <!--<script <img src=x onerror=alert(1) &amp;"

static void write_recording(void)
{
    WRITE_SCRIPTED(
        "perf.data",
        {.stack = "main>left>leaf", .count = 3, .period = 1000000, .thread = "first name"},
        {.stack = "main>left>left>leaf", .count = 2, .period = 1000000},
        {.stack = "main>right>leaf", .count = 1, .period = 1000000},
        {.stack = "main>right>other", .count = 2, .period = 1000000},
        {.stack = "main>" HOSTILE_FUNCTION MARKUP,
         .count = 2,
         .period = 1000000,
         .thread = "<b>\xff",
         .tid = 200});
}

static const char *in_browser(const char *page)
{
    skip_unless_installed("chromium");
    return shell_ok("chromium --headless %s --disable-gpu --disable-quic --no-first-run "
                    "--disable-background-networking --disable-component-update --disable-sync "
                    "--user-data-dir=browser --window-size=1200,900 --dump-dom \"file://$PWD/%s\"",
                    geteuid() == 0 ? "--no-sandbox" : "", page)
        .out;
}

static json_t *what_the_driver_saw(const char *document)
{
    assert_contains(document, "SEEN%7B");
    const char *next = strstr(document, "SEEN%7B") + strlen("SEEN");
    AUTO(buffer) struct buffer text = {0};
    for (; !text_starts_with(next, "SEEN"); next += *next == '%' ? 3 : 1)
        buffer_append_format(
            &text, "%c", *next == '%' ? (int)strtol(format("%.2s", next + 1), NULL, 16) : *next);
    return parse_json(buffer_text(&text));
}

TEST(the_page_answers_to_the_keyboard_and_the_pointer)
{
    write_recording();
    shell_ok("pevkit report --format html >page.html; "
             "(echo '<script>'; cat '%s'; echo '</script>') >>page.html",
             source_path("tests/report/page_driver.js"));
    json_t *seen = what_the_driver_saw(in_browser("page.html"));
    static const char *const expected[][2] = {
        {"summary", "10 ms of cpu-clock · 10 samples · 2 threads"},
        {"table", "60.0% 60.0% leaf|"},
        {"table", "– 100.0% main|– 50.0% left|– 30.0% right"},
        {"table", "\"</script" MARKUP},
        {"lanes", "app1008 ms<b>\\xff2002 ms"},
        {"callers", "50.0% left|10.0% right"},
        {"zoomed", "30.0% · 3 ms · app · right true"},
        {"callees", "right: 20.0% other|10.0% leaf"},
        {"inverted", "50.0% · 5 ms · app · left"},
        {"search", "Matches are in 60.0%: 60.0% 60.0% leaf"},
        {"byName", "leaf|– 50.0% left|– 100.0% main|20.0% 20.0% other"},
        {"firstQuarter", "100.0% 100.0% leaf|– 100.0% left|– 100.0% main"},
        {"byKeys", "Showing 0 ns to 900 ms"},
        {"oneThread", MARKUP "|– 100.0% main"},
        {"themeChanges", "true"},
        {"loaded", "0"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_contains(json_string_value(member(seen, expected[i][0])), expected[i][1]);
}

TEST(profile_writes_a_page_even_without_samples)
{
    shell_ok("pevkit profile -D 1h --html 'page%%%%.html' -- true; mv page%%.html page.html");
    assert_contains(in_browser("page.html"), "<h2 id=\"chosen\">No samples</h2>");
    assert_contains(shell("pevkit profile --html - -- true").err, "--html needs a file");
    shell_ok("pevkit profile -- true && grep -q '</html>' pevkit.html");
    assert_string_equal(shell_ok("stat -c %%a pevkit.html").out, "600\n");
    if (geteuid() == 0)
        assert_string_equal(
            shell_ok("SUDO_UID=65534 pevkit profile --html given -- true && stat -c %%u given").out,
            "65534\n");
}

static const char *in_svg(const char *path)
{
    return shell_ok("xmllint --xpath \"string(%s)\" picture.svg", path).out;
}

#define BOX(name) "//*[*[1][starts-with(., '" name "')]]/*[2]"

TEST(the_svg_has_boxes_in_proportion_and_names_as_text)
{
    skip_unless_installed("xmllint");
    write_recording();
    shell_ok("pevkit report --format svg -o picture.svg");
    assert_string_equal(in_svg(BOX("main (10.0 ms, 100.00%)") "/@width"), "117900e-2\n");
    assert_string_equal(in_svg(BOX("right (3.00 ms, 30.00%)") "/@x"), "60000e-2\n");
    assert_contains(in_svg("/*"), MARKUP);
    shell_ok("pevkit report --format svg -g callee -o picture.svg");
    assert_string_equal(in_svg(BOX("leaf (6.00 ms") "/@x"), "1000e-2\n");
    shell_ok("pevkit report --format svg --pid 1 -o picture.svg");
    assert_contains(in_svg("/*"), "no samples");
}

TEST_MAIN(CASE(the_page_answers_to_the_keyboard_and_the_pointer),
          CASE(profile_writes_a_page_even_without_samples),
          CASE(the_svg_has_boxes_in_proportion_and_names_as_text))
