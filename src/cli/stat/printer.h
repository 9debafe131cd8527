/* Writes stat's tables in the chosen format. */
#pragma once

#include "base/text.h"
#include "cli/output.h"
#include "cli/stat/derived.h"

struct printer {
    const struct stat_settings *settings;
    struct output output;
    FILE *out; /* collects a table, so that the command's output cannot split its lines */
    size_t tables_printed;
    size_t notices_printed;
};

MUST_USE struct pevkit_error *printer_open(struct printer *printer);
void printer_deinit(struct printer *printer);
DEFINE_AUTO_VALUE(printer)

/* Prints the set's new notices too, unless they would land among lines that a script reads. */
MUST_USE struct pevkit_error *printer_print(struct printer *printer, const struct stat_table *table,
                                            const struct pevkit_notices *notices);
MUST_USE struct pevkit_error *printer_finish(struct printer *printer);

/* For the formats: one event on one part. */
struct line {
    const struct table_event *event;
    const struct table_part *part;
    const struct cell *cell;
    struct derived derived;
};

struct lines {
    const struct stat_table *table;
    VECTOR(struct line) list;
};

/* "<not counted>" or "<not supported>"; NULL if the line has a value. */
const char *line_absence(const struct line *line);

static inline long double line_value(const struct line *line)
{
    return line->cell->count.mean * line->event->scale;
}

static inline int line_decimals(const struct line *line)
{
    return line->event->scale == 1 ? 0 : 2;
}

/* "CPU3", "NAME-TID" or "". */
struct part_label {
    char text[PEVKIT_THREAD_NAME_SIZE + 16];
};

struct part_label part_label(const struct table_part *part);

static inline double seconds_of(long double nanoseconds)
{
    return (double)(nanoseconds / 1e9L);
}

void print_text(const struct printer *printer, const struct lines *lines);
void print_perf_csv(const struct printer *printer, const struct lines *lines);
MUST_USE struct pevkit_error *print_perf_json(const struct printer *printer,
                                              const struct lines *lines);
MUST_USE struct pevkit_error *print_json(const struct printer *printer, const struct lines *lines,
                                         const struct pevkit_notices *notices);
void print_json_end(const struct printer *printer);
