#include "export/diff.h"

#include "base/text.h"
#include "export/table.h"
#include <math.h>
#include <pevkit/diff.h>

/* How often two profiles of the same work may show any change at all as real. */
#define FALSE_ALARM_RATE 0.05

static void diff_deinit(struct diff *diff)
{
    interned_deinit(&diff->rows);
    string_table_deinit(&diff->labels);
}

DEFINE_AUTO_VALUE(diff)

double diff_share_change(const struct diff *diff, const struct change *change)
{
    return view_percent(&diff->sides[AFTER], change->tallies[AFTER].weight) -
           view_percent(&diff->sides[BEFORE], change->tallies[BEFORE].weight);
}

/* A two-proportion test on the samples, with Yates's correction for small counts. */
bool diff_is_noise(const struct diff *diff, const struct change *change)
{
    double hits[SIDES];
    double samples[SIDES];
    for (int side = 0; side < SIDES; side++) {
        hits[side] = (double)change->tallies[side].samples;
        samples[side] = (double)view_event(&diff->sides[side])->kept.samples;
    }
    double pooled = (hits[BEFORE] + hits[AFTER]) / (samples[BEFORE] + samples[AFTER]);
    double spread = 1 / samples[BEFORE] + 1 / samples[AFTER];
    double gap = fabs(hits[AFTER] / samples[AFTER] - hits[BEFORE] / samples[BEFORE]) - spread / 2;
    /* The approximation fails where one side expects next to no samples: so add to its variance. */
    double variance = (pooled * (1 - pooled) + fabs(gap) / 3) * spread;
    return gap <= 0 || erfc(gap / sqrt(2 * variance)) >= diff->noise_level;
}

void diff_expect_tests(struct diff *diff, size_t count)
{
    diff->noise_level = FALSE_ALARM_RATE / (double)MAXIMUM(count, 1);
}

const struct change *diff_row_change(const struct diff *diff, const struct diff_row *row)
{
    return diff->sides[AFTER].options.totals == PEVKIT_TOTALS_FIRST ? &row->total : &row->self;
}

static struct pevkit_error *add_side(struct diff *diff, int side)
{
    const struct view *view = &diff->sides[side];
    AUTO(table) struct table table = {0};
    TRY(table_build(&table, view, &(struct sort_keys){{SORT_FUNCTION_NAME}, 1}));
    vector_for_each(row, &table.rows) {
        uint32_t function = view->profile->frames.items[row->frame].function;
        const char *label;
        uint32_t id;
        TRY(profile_function_label(view->profile, function, &label));
        TRY(string_table_keep(&diff->labels, label, &label));
        TRY(intern(&diff->rows, label, &id, (struct diff_row){.label = label}));
        diff->rows.items[id].module = view->profile->functions.items[function].module;
        diff->rows.items[id].self.tallies[side] = row->self;
        diff->rows.items[id].total.tallies[side] = row->total;
    }
    return NULL;
}

static int compare_largest_first(const void *a, const void *b, void *diff)
{
    const struct diff_row *first = a;
    const struct diff_row *second = b;
    double changes[] = {fabs(diff_share_change(diff, diff_row_change(diff, first))),
                        fabs(diff_share_change(diff, diff_row_change(diff, second)))};
    return COMPARE(changes[1], changes[0]) ?: strcmp(first->label, second->label);
}

static struct pevkit_error *build_rows(struct diff *diff)
{
    TRY(add_side(diff, BEFORE));
    TRY(add_side(diff, AFTER));
    size_t tested = 0;
    vector_for_each(row, &diff->rows) {
        const struct tally *tallies = diff_row_change(diff, row)->tallies;
        tested += tallies[BEFORE].samples + tallies[AFTER].samples >= 5;
    }
    diff_expect_tests(diff, tested);
    qsort_r(diff->rows.items, diff->rows.count, sizeof *diff->rows.items, compare_largest_first,
            diff);
    return NULL;
}

static struct pevkit_error *choose_events(struct diff *diff)
{
    struct view *after = &diff->sides[AFTER];
    struct view *before = &diff->sides[BEFORE];
    TRY(view_choose_one_event(after));
    if (after->event == NO_ID)
        return error_new(PEVKIT_ERROR_NOT_FOUND, "the second recording has no samples to compare");
    const char *name = view_event(after)->name;
    before->options.event = name;
    TRY(view_choose_one_event(before));
    if (before->event != NO_ID)
        return NULL;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_NOT_FOUND, "the first recording has no samples of '%s'", name),
        "Record both with the same event, or choose a common one with --event.");
}

static bool is_empty(const struct pevkit_profile *profile)
{
    vector_for_each(event, &profile->events)
        if (event->all.samples && !event->is_wall)
            return false;
    return true;
}

/* The empty profile's notices say why there is nothing to compare. */
static struct pevkit_error *write_nothing(const struct view *empty)
{
    if (view_wall_event(empty) != NO_ID)
        TRY(note_only_waits(&empty->profile->notices, empty->profile->titles.items[0]));
    if (empty->options.format == PEVKIT_VIEW_SVG)
        return pevkit_view_write(empty->profile, &empty->options, empty->out);
    if (empty->options.format != PEVKIT_VIEW_JSON)
        return NULL;
    return json_print(empty->out,
                      json_pack("{sn sn sn s[]}", "event", "before", "after", "functions"));
}

struct pevkit_error *pevkit_diff_write(struct pevkit_profile *before, struct pevkit_profile *after,
                                       const struct pevkit_view_options *options, FILE *out)
{
    AUTO(diff)
    struct diff diff = {.sides = {{.profile = before, .out = out}, {.profile = after, .out = out}}};
    for (int side = 0; side < SIDES; side++) {
        TRY(view_read_options(&diff.sides[side], options));
        diff.sides[side].options.relative = true;
    }
    if (is_empty(before) || is_empty(after))
        return write_nothing(&diff.sides[is_empty(before) ? BEFORE : AFTER]);
    TRY(choose_events(&diff));
    enum pevkit_view_format format = diff.sides[AFTER].options.format;
    if (format == PEVKIT_VIEW_SVG)
        return diff_write_svg(&diff);
    if (format != PEVKIT_VIEW_TEXT && format != PEVKIT_VIEW_JSON)
        return error_new(PEVKIT_ERROR_USAGE, "a difference is written as text, JSON or SVG");
    TRY(build_rows(&diff));
    return format == PEVKIT_VIEW_TEXT ? diff_write_text(&diff) : diff_write_json(&diff);
}
