/* A difference as a table, in text and in JSON. */
#include "base/json.h"
#include "base/text.h"
#include "export/diff.h"
#include "export/text.h"
#include <math.h>

enum {
    MOST_REAL_ROWS = 25,
    MOST_NOISE_ROWS = 5
};

static bool is_shown(const struct diff *diff, const struct diff_row *row)
{
    const struct pevkit_view_options *options = &diff->sides[AFTER].options;
    const struct change *change = diff_row_change(diff, row);
    if (options->has_percent_limit &&
        fabs(diff_share_change(diff, change)) < options->percent_limit)
        return false;
    return change->tallies[BEFORE].samples || change->tallies[AFTER].samples;
}

static struct pevkit_error *write_side(const struct view *view, const char *name)
{
    AUTO_FREE char *title = view_title(view);
    TRY_ALLOC(title);
    const struct profile_event *event = view_event(view);
    fprintf(view->out, "%-8s%s in %s samples: ", name, view_amount(view, event->kept.weight).text,
            text_of_count(event->kept.samples).text);
    text_print(view->out, title);
    fputc('\n', view->out);
    return NULL;
}

static void write_row(const struct diff *diff, const struct diff_row *row, bool is_noise)
{
    const struct view *after = &diff->sides[AFTER];
    const struct change *change = diff_row_change(diff, row);
    double points = diff_share_change(diff, change);
    const char *colour = !after->options.color || is_noise ? NULL
                         : points > 0                      ? "\033[31m"
                                                           : "\033[32m";
    fprintf(after->out, "%s%+8.2f%s %-5s", colour ? colour : "", points, colour ? "\033[0m" : "",
            is_noise ? "noise" : "");
    for (int side = 0; side < SIDES; side++) {
        uint64_t weight = change->tallies[side].weight;
        fprintf(after->out, " %7.2f%% %10s", view_percent(&diff->sides[side], weight),
                weight ? view_amount(&diff->sides[side], weight).text : "-");
    }
    fputs("  ", after->out);
    if (after->options.width > 80)
        text_print_within(after->out, row->label, after->options.width - 57);
    else
        text_print(after->out, row->label);
    fputc('\n', after->out);
}

static size_t write_rows(const struct diff *diff, bool noise, size_t most)
{
    size_t count = 0;
    bool all = diff->sides[AFTER].options.has_percent_limit;
    vector_for_each(row, &diff->rows)
        if (is_shown(diff, row) && diff_is_noise(diff, diff_row_change(diff, row)) == noise &&
            (count++ < most || all))
            write_row(diff, row, noise);
    if (count > most && !all)
        fprintf(diff->sides[AFTER].out, "  and %zu more%s\n", count - most,
                noise ? " within noise" : "");
    return count;
}

struct pevkit_error *diff_write_text(const struct diff *diff)
{
    const struct view *after = &diff->sides[AFTER];
    TRY(write_side(&diff->sides[BEFORE], "before"));
    TRY(write_side(after, "after"));
    double ratio = (double)view_event(after)->kept.weight /
                   (double)MAXIMUM(view_event(&diff->sides[BEFORE])->kept.weight, 1);
    fprintf(after->out, "%-8s%+.1f%% ", "in all", 100 * (ratio - 1));
    text_print(after->out, view_event(after)->name);
    fputc('\n', after->out);
    text_view_heading(
        after,
        after->options.totals == PEVKIT_TOTALS_FIRST
            ? "  Change         Before               After             Function, with what it calls"
            : "  Change         Before               After             Function");
    if (write_rows(diff, false, MOST_REAL_ROWS) == 0)
        fputs("  No function's share changed by more than sampling noise.\n", after->out);
    write_rows(diff, true, MOST_NOISE_ROWS);
    return NULL;
}

static json_t *json_change(const struct diff *diff, const struct change *change)
{
    return json_pack("{so so sf sb}", "before",
                     view_json_tally(&diff->sides[BEFORE], change->tallies[BEFORE]), "after",
                     view_json_tally(&diff->sides[AFTER], change->tallies[AFTER]), "change",
                     diff_share_change(diff, change), "noise", diff_is_noise(diff, change));
}

struct pevkit_error *diff_write_json(const struct diff *diff)
{
    json_auto_t *rows = json_array();
    vector_for_each(row, &diff->rows)
        if (!diff->sides[AFTER].options.has_percent_limit || is_shown(diff, row))
            TRY(json_push(rows,
                          json_pack("{so so so so}", "function", json_text(row->label), "module",
                                    json_text(row->module), "self", json_change(diff, &row->self),
                                    "total", json_change(diff, &row->total))));
    const struct view *before = &diff->sides[BEFORE];
    const struct view *after = &diff->sides[AFTER];
    return json_print(
        after->out, json_pack("{so so so sO}", "event", json_text(view_event(after)->name),
                              "before", view_json_tally(before, view_event(before)->kept), "after",
                              view_json_tally(after, view_event(after)->kept), "functions", rows));
}
