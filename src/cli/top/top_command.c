#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/record.h"
#include "cli/target.h"
#include "cli/top/browser.h"
#include "cli/top/held_output.h"
#include <signal.h>

enum {
    KEY_POLL_MS = 20
};

#define FIRST_REFRESH_NS (250 * NS_PER_MS)

DEFINE_AUTO_POINTER(pevkit_live)

static uint64_t interval_ns = NS_PER_SECOND;
static uint64_t most_entries = 20;
static bool stdio;
static int as_json;
static const char *output_path;

static struct pevkit_error *print_json(const struct pevkit_live_status *status,
                                       const struct pevkit_live_row *rows, size_t count, FILE *out)
{
    json_auto_t *functions = json_array();
    for (size_t i = 0; i < count; i++)
        TRY(json_push(functions, json_pack("{so so sf sf}", "function", json_text(rows[i].function),
                                           "module", json_text(rows[i].module), "self",
                                           rows[i].self_percent, "total", rows[i].total_percent)));
    return json_print_part(out,
                           json_pack("{so so so sO}", "event", json_text(status->event), "samples",
                                     json_count(status->samples), "lost",
                                     json_count(status->lost_records), "functions", functions));
}

static struct pevkit_error *print_snapshot(const struct browser *browser, FILE *out)
{
    const struct pevkit_live_row *rows;
    size_t count;
    TRY(pevkit_live_rows(browser->live, NULL, 0, &rows, &count));
    count = MINIMUM(count, most_entries);
    if (as_json) {
        TRY(print_json(&browser->status, rows, count, out));
    } else {
        fprintf(out, "%s samples of ", text_of_count(browser->status.samples).text);
        text_print(out, browser->status.event);
        fprintf(out, ", %s lost\n%s\n", text_of_count(browser->status.lost_records).text,
                ROW_HEADING);
        for (size_t i = 0; i < count; i++) {
            AUTO_FREE char *line = text_format(ROW_FORMAT, ROW_FIELDS(&rows[i]));
            TRY_ALLOC(line);
            text_print(out, line);
            fputc('\n', out);
        }
    }
    fputc('\n', out);
    return output_finish(&(struct output){.stream = out});
}

/* `out` is NULL on the full screen. */
static struct pevkit_error *refresh(struct browser *browser, FILE *out)
{
    if (browser->paused)
        return NULL;
    const struct pevkit_live_status *status;
    TRY(pevkit_live_refresh(browser->live, &status));
    browser->status = *status;
    return out ? print_snapshot(browser, out) : browser_update(browser, SCREEN_NO_KEY);
}

static struct pevkit_error *show(struct pevkit_session *session, struct pevkit_live *live,
                                 FILE *keyboard, FILE *out)
{
    AUTO(browser) struct browser browser = {.live = live};
    if (out)
        message_print_notices(pevkit_live_notices(live), 0);
    else
        TRY(screen_init(&browser.screen, keyboard));
    WITH_PRECEDENCE;
    uint64_t next_refresh =
        clock_now_ns() + (out ? interval_ns : MINIMUM(interval_ns, FIRST_REFRESH_NS));
    while (!browser.quit && !pevkit_session_has_ended(session)) {
        TRY(pevkit_live_collect(live, KEY_POLL_MS));
        if (clock_now_ns() >= next_refresh) {
            TRY(refresh(&browser, out));
            next_refresh = clock_now_ns() + interval_ns;
        }
        for (int key;
             !out && browser.status.event && (key = screen_key(&browser.screen)) != SCREEN_NO_KEY;)
            TRY(browser_update(&browser, key));
    }
    /* Quitting is as Ctrl-C. */
    if (browser.quit)
        pevkit_session_interrupt(session, SIGINT);
    return out ? refresh(&browser, out) : NULL;
}

/* Where keys come from when stdin is a file or pipe of the command's. NULL in a background job. */
static FILE *open_own_terminal(void)
{
    return tcgetpgrp(STDOUT_FILENO) == getpgrp() ? fopen("/dev/tty", "re") : NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    struct pevkit_target target;
    if (error_discard(target_from_options(invocation->operands, &target)))
        target.all_cpus = true;
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, output_path, target.command ? stderr : stdout));
    target.stdout_to_stderr = output.stream == stdout;

    bool may_draw = !stdio && !as_json && !output_path && isatty(STDOUT_FILENO);
    AUTO_FCLOSE FILE *terminal =
        may_draw && target.command && !isatty(STDIN_FILENO) ? open_own_terminal() : NULL;
    FILE *keyboard = may_draw && isatty(STDIN_FILENO) ? stdin : terminal;
    AUTO(held_output) struct held_output held = {0};
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(keyboard && target.command ? held_output_launch(&held, &holder, &target)
                                   : interruptible_session_init(&holder, &target));
    struct pevkit_capture_options options = sampling_from_options(invocation);
    AUTO(pevkit_live) struct pevkit_live *live = NULL;
    TRY(pevkit_live_start(holder.session, &options, &live));
    TRY(show(holder.session, live, keyboard, keyboard ? NULL : output.stream));
    held_output_release(&held);
    pevkit_live_destroy(TAKE(live));
    struct pevkit_command_end end;
    TRY(pevkit_session_finish(holder.session, &end));
    invocation->exit_status = end.exit_status;
    return output_finish(&output);
}

static const struct option_group display_options = {
    "Display",
    OPTIONS(
        OPTION('d', "delay", "SECONDS", store_seconds, &interval_ns,
               "the time between refreshes (default: 1)"),
        FLAG(0, "stdio", &stdio, "print a table at each refresh, as happens without a terminal"),
        OPTION('E', "entries", "N", store_positive, &most_entries,
               "the rows in such a table (default: 20)"),
        OPTION(0, "format", "text|json", store_choice, &as_json,
               "with json, print a line of it at each refresh"),
        OPTION('o', "output", "FILE", store_text, &output_path,
               "write those tables or lines to FILE")),
};

const struct command top_command = {
    .name = "top",
    .summary = "show the hottest functions as they run",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description =
        "Samples a target, by default the whole system, and shows its hottest functions. Enter "
        "shows a function's callers, and theirs in turn. Each refresh halves the weight of "
        "older samples.\n"
        "\n"
        "On the full screen the keys are pevkit's, and a command's output is printed when the "
        "screen closes. With --stdio or -o, the command keeps the terminal.\n"
        "\n"
        "    pevkit top -p 1234",
    .option_groups = OPTION_GROUPS(&target_options, &sampling_options, &display_options),
    .run = run,
};
