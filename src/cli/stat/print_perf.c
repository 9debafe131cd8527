/* perf's two formats for scripts: -x and -j. */
#include "base/json.h"
#include "cli/stat/printer.h"

/* A name stays one field of text, even for a spreadsheet, which would run a leading = + - or @. */
static void print_name_field(FILE *out, const char *name, const char *separator)
{
    AUTO(buffer) struct buffer escaped = {0};
    if (*name && strchr("=+-@", name[strspn(name, " ")]))
        buffer_append_text(&escaped, "'");
    text_append_escaped(&escaped, name);
    const char *text = buffer_text(&escaped);
    const char *quote = strstr(text, separator) || strchr(text, '"') ? "\"" : "";
    fputs(quote, out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fprintf(out, "%s%s", quote, separator);
}

static double spread_of(const struct line *line)
{
    return line_absence(line) ? 0 : tally_error_percent(&line->cell->count);
}

void print_perf_csv(const struct printer *printer, const struct lines *lines)
{
    FILE *out = printer->out;
    const struct stat_settings *settings = printer->settings;
    const char *separator = settings->separator;
    vector_for_each(line, &lines->list) {
        if (lines->table->interval_end_ns)
            fprintf(out, "%.9f%s", seconds_of(lines->table->interval_end_ns), separator);
        if (settings->per_cpu || settings->per_thread)
            print_name_field(out, part_label(line->part).text, separator);
        if (line_absence(line))
            fprintf(out, "%s%s", line_absence(line), separator);
        else
            fprintf(out, "%.*Lf%s", line_decimals(line), line_value(line), separator);
        print_name_field(out, line->event->unit, separator);
        print_name_field(out, line->event->name, separator);
        if (settings->target.cgroup)
            print_name_field(out, settings->target.cgroup, separator);
        if (settings->runs > 1)
            fprintf(out, "%.2f%%%s", spread_of(line), separator);
        fprintf(out, "%.0Lf%s%.2f%s", line->cell->running_ns.mean, separator,
                cell_running_percent(line->cell), separator);
        if (line->derived.unit)
            fprintf(out, "%.*f", line->derived.decimals, line->derived.value);
        fprintf(out, "%s%s\n", separator, line->derived.unit ?: "");
    }
}

static struct pevkit_error *print_name_member(FILE *out, const char *key, const char *name)
{
    fprintf(out, "\"%s\" : ", key);
    TRY(json_print_part(out, json_text(name)));
    fputs(", ", out);
    return NULL;
}

/* Written out by hand, since scripts match perf's spacing and its numbers' fixed decimals. */
struct pevkit_error *print_perf_json(const struct printer *printer, const struct lines *lines)
{
    FILE *out = printer->out;
    const struct stat_settings *settings = printer->settings;
    vector_for_each(line, &lines->list) {
        fputc('{', out);
        if (lines->table->interval_end_ns)
            fprintf(out, "\"interval\" : %.9f, ", seconds_of(lines->table->interval_end_ns));
        if (settings->per_cpu)
            fprintf(out, "\"cpu\" : \"%d\", ", line->part->place.cpu);
        if (settings->per_thread)
            TRY(print_name_member(out, "thread", part_label(line->part).text));
        if (line_absence(line))
            TRY(print_name_member(out, "counter-value", line_absence(line)));
        else
            fprintf(out, "\"counter-value\" : \"%Lf\", ", line_value(line));
        TRY(print_name_member(out, "unit", line->event->unit));
        TRY(print_name_member(out, "event", line->event->name));
        if (settings->target.cgroup)
            TRY(print_name_member(out, "cgroup", settings->target.cgroup));
        if (settings->runs > 1)
            fprintf(out, "\"variance\" : %.2f, ", spread_of(line));
        fprintf(out, "\"event-runtime\" : %.0Lf, \"pcnt-running\" : %.2f",
                line->cell->running_ns.mean, cell_running_percent(line->cell));
        if (line->derived.unit)
            fprintf(out, ", \"metric-value\" : %f, \"metric-unit\" : \"%s\"", line->derived.value,
                    line->derived.unit);
        fputs("}\n", out);
    }
    return NULL;
}
