/* What stat has counted: a cell for each event on each part of the target, over one or more runs.
 */
#pragma once

#include "base/arena.h"
#include "cli/stat/settings.h"

/* The mean and spread of a series. A long double holds any one count exactly. */
struct tally {
    uint64_t count;
    long double mean;
    long double squared_deviations;
};

void tally_add(struct tally *tally, uint64_t value);
double tally_standard_error(const struct tally *tally);
double tally_error_percent(const struct tally *tally);

enum event_source {
    SOURCE_SET,
    SOURCE_DURATION,
    SOURCE_USER_TIME,
    SOURCE_SYSTEM_TIME
};

struct table_event {
    enum event_source source;
    size_t index; /* in the set */
    const char *name;
    const char *unit;
    double scale;
    struct perf_event_attr attr;
};

struct table_part {
    struct pevkit_set_part place; /* both are -1 for the whole target */
    char thread_name[PEVKIT_THREAD_NAME_SIZE];
};

struct cell {
    enum pevkit_reading_state state;
    bool missed; /* in some run the target ran and the event did not count */
    struct tally count;
    struct tally enabled_ns;
    struct tally running_ns;
};

struct table_times {
    struct tally elapsed_ns;
    struct tally counting_ns; /* less than that, if --control paused it */
    struct tally user_ns;     /* from here on, only for a command that has ended */
    struct tally system_ns;
    uint64_t peak_bytes;
    bool peak_is_bound;
};

/* All zeros is an empty table. */
struct stat_table {
    VECTOR(struct table_event) events;
    VECTOR(struct table_part) parts;
    struct cell *cells;
    struct table_times times;
    uint64_t interval_end_ns; /* since the start; 0 unless this is an interval */
    struct arena names;
};

void stat_table_deinit(struct stat_table *table);

/* Names the events and the parts, as an open set has them. */
MUST_USE struct pevkit_error *stat_table_describe(struct stat_table *table,
                                                  const struct pevkit_set *set, bool by_part);

struct measurement {
    const struct pevkit_reading *readings; /* a row for each part */
    size_t row_length;
    uint64_t elapsed_ns;
    uint64_t counting_ns;
    const struct pevkit_command_end *end; /* or NULL */
};

void stat_table_add(struct stat_table *table, const struct measurement *measurement);
void stat_table_clear(struct stat_table *table);

static inline struct cell *stat_table_cell(const struct stat_table *table, size_t part,
                                           size_t event)
{
    return &table->cells[part * table->events.count + event];
}

static inline bool cell_is_counted(const struct cell *cell)
{
    return cell->state == PEVKIT_EXACT || cell->state == PEVKIT_SCALED;
}

double cell_running_percent(const struct cell *cell);

bool event_is_clock(const struct table_event *event);
