/* The table for people, laid out as perf's is. */
#include "cli/stat/printer.h"
#include <math.h>

enum {
    VALUE_WIDTH = 18,
    DERIVED_WIDTH = 38
};

struct widths {
    size_t part;
    size_t unit;
    size_t name;
};

static size_t shown_width(const char *text)
{
    AUTO(buffer) struct buffer escaped = {0};
    text_append_escaped(&escaped, text);
    return escaped.size;
}

static struct widths measure_widths(const struct stat_table *table)
{
    struct widths widths = {.unit = strlen("unit"), .name = 24};
    vector_for_each(part, &table->parts)
        widths.part = MAXIMUM(widths.part, shown_width(part_label(part).text));
    vector_for_each(event, &table->events) {
        widths.unit = MAXIMUM(widths.unit, shown_width(event->unit));
        widths.name = MAXIMUM(widths.name, shown_width(event->name));
    }
    return widths;
}

static void print_value(FILE *out, const struct line *line)
{
    if (line_absence(line))
        fprintf(out, "%*s ", VALUE_WIDTH, line_absence(line));
    else if (line_decimals(line))
        fprintf(out, "%*.2Lf ", VALUE_WIDTH, line_value(line));
    else
        fprintf(out, "%*s ", VALUE_WIDTH, text_of_count((uint64_t)roundl(line_value(line))).text);
}

static void print_spread(FILE *out, const struct tally *tally)
{
    if (tally->count > 1)
        fprintf(out, "  ( +- %5.2f%% )", tally_error_percent(tally));
}

static void print_line(FILE *out, const struct line *line, struct widths widths)
{
    if (widths.part)
        text_print_column(out, part_label(line->part).text, widths.part + 1);
    print_value(out, line);
    text_print_column(out, line->event->unit, widths.unit + 1);
    const struct cell *cell = line->cell;
    const struct derived *derived = &line->derived;
    bool has_spread = cell_is_counted(cell) && cell->count.count > 1;
    bool has_share = cell->state == PEVKIT_SCALED || cell->missed;
    text_print_column(out, line->event->name,
                      derived->unit || has_spread || has_share ? widths.name
                                                               : shown_width(line->event->name));
    int used = 0;
    if (derived->unit)
        used = fprintf(out, " # %8.*f%s %s", derived->decimals, derived->value,
                       derived->is_percent ? "%" : "", derived->unit);
    if (has_spread || has_share)
        fprintf(out, "%*s", MAXIMUM(DERIVED_WIDTH - used, 0), "");
    if (has_spread)
        print_spread(out, &cell->count);
    if (has_share)
        fprintf(out, "  (%.2f%%)", cell_running_percent(cell));
    fputc('\n', out);
}

static void print_ids(FILE *out, const char *noun, const pid_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%d%s", i ? "," : noun, ids[i], i + 1 == count ? "'" : "");
}

static void print_named(FILE *out, const char *noun, const char *name)
{
    if (!name)
        return;
    fprintf(out, " %s '", noun);
    text_print(out, name);
    fputc('\'', out);
}

static void print_title(FILE *out, const struct stat_settings *settings, uint64_t runs)
{
    const struct pevkit_target *target = &settings->target;
    fputs("\n Performance counter stats for", out);
    print_ids(out, " process id '", target->pids, target->pid_count);
    print_ids(out, " thread id '", target->tids, target->tid_count);
    print_named(out, "cgroup", target->cgroup);
    print_named(out, "CPU(s)", target->cpus);
    if (stat_measures_cpus(settings) && !target->cgroup && !target->cpus)
        fputs(" 'system wide'", out);
    if (!stat_measures_cpus(settings) && !stat_measures_tasks(settings)) {
        for (char *const *word = target->command; *word; word++) {
            fputs(word == target->command ? " '" : " ", out);
            text_print(out, *word);
        }
        fputc('\'', out);
    }
    if (runs > 1)
        fprintf(out, " (%s runs)", text_of_count(runs).text);
    fputs(":\n\n", out);
}

static void print_time(FILE *out, const struct tally *time, const char *label)
{
    fprintf(out, "%*.9f", VALUE_WIDTH, seconds_of(time->mean));
    if (time->count > 1)
        fprintf(out, " +- %.9f", seconds_of(tally_standard_error(time)));
    fprintf(out, " seconds %s", label);
    print_spread(out, time);
    fputc('\n', out);
}

static void print_times(FILE *out, const struct table_times *times)
{
    print_time(out, &times->elapsed_ns, "time elapsed");
    if (times->counting_ns.mean < times->elapsed_ns.mean)
        print_time(out, &times->counting_ns, "counted");
    fputc('\n', out);
    if (times->user_ns.count == 0)
        return;
    print_time(out, &times->user_ns, "user");
    print_time(out, &times->system_ns, "sys");
    fprintf(out, "%*s peak memory%s\n\n", VALUE_WIDTH, text_of_bytes(times->peak_bytes).text,
            times->peak_is_bound ? ", at most" : "");
}

void print_text(const struct printer *printer, const struct lines *lines)
{
    FILE *out = printer->out;
    const struct stat_table *table = lines->table;
    struct widths widths = measure_widths(table);
    if (!table->interval_end_ns)
        print_title(out, printer->settings, table->times.elapsed_ns.count);
    else if (printer->tables_printed == 0)
        fprintf(out, "#%15s %*s %-*s events\n", "time",
                VALUE_WIDTH + (int)widths.part + (widths.part > 0), "counts", (int)widths.unit,
                "unit");
    vector_for_each(line, &lines->list) {
        if (table->interval_end_ns)
            fprintf(out, "%16.9f ", seconds_of(table->interval_end_ns));
        print_line(out, line, widths);
    }
    if (table->interval_end_ns)
        return;
    if (lines->list.count)
        fputc('\n', out);
    print_times(out, &table->times);
}
