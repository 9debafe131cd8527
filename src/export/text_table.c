#include "base/text.h"
#include "export/table.h"
#include "export/text.h"

enum {
    NARROWEST_LAST_COLUMN = 24,
    WIDEST_INNER_COLUMN = 48 /* on a terminal */
};

static const char *const key_titles[SORT_KEY_COUNT] = {
    [SORT_THREAD_NAME] = "Command", [SORT_THREAD] = "Thread",     [SORT_PROCESS] = "Process",
    [SORT_MODULE] = "Module",       [SORT_FUNCTION] = "Function", [SORT_LINE] = "Line",
    [SORT_RANK] = "Rank",           [SORT_HOST] = "Host"};

struct layout {
    const struct view *view;
    const struct sort_keys *keys;
    bool with_totals;
    size_t widths[SORT_KEY_COUNT];
    struct buffer cell;
};

static void layout_deinit(struct layout *layout)
{
    buffer_deinit(&layout->cell);
}
DEFINE_AUTO_VALUE(layout)

static struct pevkit_error *append_label(struct layout *layout, uint32_t function)
{
    const char *label;
    TRY(profile_function_label(layout->view->profile, function, &label));
    text_append_escaped(&layout->cell, label);
    return NULL;
}

static struct pevkit_error *append_function(struct layout *layout, const struct table_row *row)
{
    TRY(append_label(layout, layout->view->profile->frames.items[row->frame].function));
    if (!row->always_inlined)
        return NULL;
    buffer_append_text(&layout->cell, row->host == NO_ID ? " (inlined" : " (inlined in ");
    if (row->host != NO_ID)
        TRY(append_label(layout, row->host));
    buffer_append_text(&layout->cell, ")");
    return NULL;
}

static struct pevkit_error *append_line(struct layout *layout, const struct profile_frame *frame)
{
    if (frame->file) {
        text_append_escaped(&layout->cell, module_short_name(frame->file));
        buffer_append_format(&layout->cell, ":%u", frame->line);
        return NULL;
    }
    buffer_append_text(&layout->cell, "??:0");
    if (sort_keys_have(layout->keys, SORT_FUNCTION))
        return NULL;
    buffer_append_text(&layout->cell, " in ");
    return append_label(layout, frame->function);
}

static void append_origin(struct buffer *cell, struct profile_origin origin, enum sort_key key)
{
    if (key == SORT_HOST)
        text_append_escaped(cell, origin.host ?: UNKNOWN_NAME);
    else if (origin.rank == NO_ID)
        buffer_append_text(cell, "-");
    else
        buffer_append_format(cell, "%u", origin.rank);
}

static struct pevkit_error *fill_cell(struct layout *layout, const struct table_row *row,
                                      enum sort_key key)
{
    const struct pevkit_profile *profile = layout->view->profile;
    const struct profile_thread *thread = &profile->threads.items[row->thread];
    const struct profile_frame *frame = &profile->frames.items[row->frame];
    const struct profile_function *function = &profile->functions.items[frame->function];
    struct buffer *cell = &layout->cell;
    cell->size = 0;
    if (key == SORT_FUNCTION)
        return append_function(layout, row);
    if (key == SORT_LINE)
        return append_line(layout, frame);
    if (key == SORT_MODULE && function->kind == FUNCTION_SYNTHETIC)
        return append_label(layout, frame->function);
    if (key == SORT_RANK || key == SORT_HOST) {
        append_origin(cell, profile_origin_of(profile, thread->source), key);
        return NULL;
    }
    if (key == SORT_THREAD || key == SORT_PROCESS)
        buffer_append_format(cell, "%d:", (int)(key == SORT_THREAD ? thread->tid : thread->pid));
    text_append_escaped(cell, key == SORT_MODULE
                                  ? module_short_name(function->module ?: UNKNOWN_NAME)
                                  : thread->name);
    return NULL;
}

static struct pevkit_error *measure(struct layout *layout, const struct table *table, size_t count)
{
    for (size_t column = 0; column < layout->keys->count; column++) {
        enum sort_key key = layout->keys->keys[column];
        size_t width = strlen(key_titles[key]);
        for (size_t i = 0; i < count; i++) {
            TRY(fill_cell(layout, &table->rows.items[i], key));
            size_t length = text_view_length(buffer_text(&layout->cell));
            width = MAXIMUM(width, length);
        }
        layout->widths[column] =
            layout->view->options.width ? MINIMUM(width, WIDEST_INNER_COLUMN) : width;
    }
    return NULL;
}

/* Also gives the last column the room that is left. */
static struct pevkit_error *write_heading(struct layout *layout)
{
    const struct view *view = layout->view;
    AUTO(buffer) struct buffer heading = {0};
    text_view_share_title(view, &heading, "Self");
    if (layout->with_totals)
        text_view_share_title(view, &heading, "Total");
    size_t last = layout->keys->count - 1;
    for (size_t column = 0; column < last; column++)
        buffer_append_format(&heading, "  %-*s", (int)layout->widths[column],
                             key_titles[layout->keys->keys[column]]);
    size_t used = heading.size + 2;
    size_t page = view->options.width ?: SIZE_MAX;
    layout->widths[last] = MAXIMUM(page, used + NARROWEST_LAST_COLUMN) - used;
    buffer_append_format(&heading, "  %s", key_titles[layout->keys->keys[last]]);
    text_view_heading(view, buffer_text(&heading));
    return buffer_status(&heading);
}

static struct pevkit_error *write_row(struct layout *layout, const struct table_row *row)
{
    FILE *out = layout->view->out;
    text_view_share(layout->view, row->self);
    if (layout->with_totals)
        text_view_share(layout->view, row->total);
    for (size_t column = 0; column < layout->keys->count; column++) {
        TRY(fill_cell(layout, row, layout->keys->keys[column]));
        const char *text = buffer_text(&layout->cell);
        fputs("  ", out);
        if (column + 1 < layout->keys->count)
            text_print_column(out, text, layout->widths[column]);
        else
            text_print_within(out, text, layout->widths[column]);
    }
    fputc('\n', out);
    return buffer_status(&layout->cell);
}

static void write_remainder(const struct view *view, const struct table *table, size_t shown)
{
    struct tally rest = {0};
    size_t count = 0;
    for (size_t i = shown; i < table->rows.count; i++) {
        tally_add(&rest, table->rows.items[i].self);
        count += table->rows.items[i].self.samples > 0;
    }
    if (count)
        fprintf(view->out, "  and %.2f%% in %s more\n", view_percent(view, rest.weight),
                text_of_count(count).text);
}

static bool is_shown(const struct view *view, const struct table_row *row)
{
    return table_row_weight(view, row) >= view_least_weight(view, 0) &&
           (row->self.samples || view->options.totals == PEVKIT_TOTALS_FIRST);
}

struct pevkit_error *text_table_write(const struct view *view, const struct sort_keys *keys,
                                      size_t most_rows)
{
    AUTO(table) struct table table = {0};
    TRY(table_build(&table, view, keys));
    size_t count = 0;
    while (count < MINIMUM(table.rows.count, most_rows) && is_shown(view, &table.rows.items[count]))
        count++;
    bool by_code = sort_keys_have(keys, SORT_MODULE) || sort_keys_have(keys, SORT_FUNCTION) ||
                   sort_keys_have(keys, SORT_LINE);
    AUTO(layout)
    struct layout layout = {.view = view,
                            .keys = keys,
                            .with_totals = by_code && view_event(view)->samples_with_stacks &&
                                           view->options.totals != PEVKIT_TOTALS_HIDDEN};
    TRY(measure(&layout, &table, count));
    TRY(write_heading(&layout));
    for (size_t i = 0; i < count; i++)
        TRY(write_row(&layout, &table.rows.items[i]));
    write_remainder(view, &table, count);
    return NULL;
}
