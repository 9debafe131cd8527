#include "cli/stat/printer.h"

#include "cli/messages.h"
#include <time.h>

struct pevkit_error *printer_open(struct printer *printer)
{
    const struct stat_settings *settings = printer->settings;
    const char *path = settings->output_path;
    if (settings->append && path && !text_equal(path, "-")) {
        printer->output = (struct output){.stream = fopen(path, "ae"), .path = path};
        if (!printer->output.stream)
            return error_system(errno, "cannot append to '%s'", path);
    } else {
        TRY(output_open(&printer->output, path, settings->target.command ? stderr : stdout));
    }
    /* Scripts written for perf skip these two lines. */
    if (printer->output.path &&
        (settings->format == STAT_TEXT || settings->format == STAT_PERF_CSV))
        fprintf(printer->output.stream, "# started on %s\n", ctime(&(time_t){time(NULL)}));
    return NULL;
}

void printer_deinit(struct printer *printer)
{
    output_deinit(&printer->output);
}

const char *line_absence(const struct line *line)
{
    if (cell_is_counted(line->cell))
        return NULL;
    return line->cell->state == PEVKIT_UNSUPPORTED ? "<not supported>" : "<not counted>";
}

struct part_label part_label(const struct table_part *part)
{
    struct part_label label = {0};
    if (part->place.tid >= 0)
        snprintf(label.text, sizeof label.text, "%s-%d", part->thread_name, part->place.tid);
    else if (part->place.cpu >= 0)
        snprintf(label.text, sizeof label.text, "CPU%d", part->place.cpu);
    return label;
}

static int busiest_first(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return COMPARE(a->event, b->event) ?: COMPARE(b->cell->count.mean, a->cell->count.mean) ?: COMPARE(a->part, b->part);
}

static struct pevkit_error *list_lines(struct lines *lines, bool by_thread)
{
    const struct stat_table *table = lines->table;
    for (size_t event = 0; event < table->events.count; event++) {
        const struct table_event *counted = &table->events.items[event];
        for (size_t part = 0; part < (counted->source == SOURCE_SET ? table->parts.count : 1);
             part++)
            TRY(vector_push(&lines->list, (struct line){counted, &table->parts.items[part],
                                                        stat_table_cell(table, part, event),
                                                        derive(table, part, event)}));
    }
    if (by_thread)
        vector_sort(&lines->list, busiest_first);
    return NULL;
}

static void lines_deinit(struct lines *lines)
{
    vector_deinit(&lines->list);
}

DEFINE_AUTO_VALUE(lines)

static struct pevkit_error *format_table(struct printer *printer, const struct stat_table *table,
                                         const struct pevkit_notices *notices)
{
    AUTO(lines) struct lines lines = {.table = table};
    TRY(list_lines(&lines, printer->settings->per_thread));
    switch (printer->settings->format) {
    case STAT_JSON:
        return print_json(printer, &lines, notices);
    case STAT_PERF_JSON:
        return print_perf_json(printer, &lines);
    case STAT_PERF_CSV:
        print_perf_csv(printer, &lines);
        return NULL;
    default:
        print_text(printer, &lines);
        return NULL;
    }
}

struct pevkit_error *printer_print(struct printer *printer, const struct stat_table *table,
                                   const struct pevkit_notices *notices)
{
    if (printer->settings->format == STAT_TEXT || printer->output.stream != stderr)
        printer->notices_printed = message_print_notices(notices, printer->notices_printed);
    AUTO_FREE char *text = NULL;
    size_t size;
    TRY_ALLOC(printer->out = open_memstream(&text, &size));
    struct pevkit_error *error = format_table(printer, table, notices);
    bool complete = fclose(TAKE(printer->out)) == 0;
    TRY(error);
    TRY_ALLOC(complete);
    printer->tables_printed++;
    FILE *stream = printer->output.stream;
    if (fwrite(text, 1, size, stream) == size && fflush(stream) == 0)
        return NULL;
    return error_system(errno, "cannot write %s", printer->output.path ?: "the result");
}

struct pevkit_error *printer_finish(struct printer *printer)
{
    if (printer->settings->format == STAT_JSON)
        print_json_end(printer);
    return output_finish(&printer->output);
}
