#include "cli/stat/table.h"

#include "base/clock.h"
#include <math.h>

void tally_add(struct tally *tally, uint64_t value)
{
    long double deviation = (long double)value - tally->mean;
    tally->mean += deviation / (long double)++tally->count;
    tally->squared_deviations += deviation * ((long double)value - tally->mean);
}

double tally_standard_error(const struct tally *tally)
{
    double count = (double)tally->count;
    return count > 1 ? sqrt((double)tally->squared_deviations / (count - 1) / count) : 0;
}

double tally_error_percent(const struct tally *tally)
{
    return tally->mean > 0 ? 100 * tally_standard_error(tally) / (double)tally->mean : 0;
}

void stat_table_deinit(struct stat_table *table)
{
    vector_deinit(&table->events);
    vector_deinit(&table->parts);
    free(table->cells);
    arena_deinit(&table->names);
}

bool event_is_clock(const struct table_event *event)
{
    return event->source == SOURCE_SET && event->attr.type == PERF_TYPE_SOFTWARE &&
           (event->attr.config == PERF_COUNT_SW_TASK_CLOCK ||
            event->attr.config == PERF_COUNT_SW_CPU_CLOCK);
}

static struct pevkit_error *describe_event(struct stat_table *table, struct table_event *event,
                                           const struct pevkit_set_event *counted)
{
    event->attr = *counted->attr;
    event->scale = event_is_clock(event) ? 1.0 / NS_PER_MS : counted->scale;
    const char *unit = event_is_clock(event) ? "msec" : counted->unit ?: "";
    TRY_ALLOC(event->name = arena_copy(&table->names, counted->name, strlen(counted->name)));
    TRY_ALLOC(event->unit = arena_copy(&table->names, unit, strlen(unit)));
    return NULL;
}

struct pevkit_error *stat_table_describe(struct stat_table *table, const struct pevkit_set *set,
                                         bool by_part)
{
    vector_for_each(event, &table->events)
        if (event->source == SOURCE_SET)
            TRY(describe_event(table, event, pevkit_set_event(set, event->index)));
    for (size_t i = 0; by_part && pevkit_set_part(set, i); i++) {
        struct table_part part = {.place = *pevkit_set_part(set, i)};
        if (part.place.tid > 0 && !pevkit_thread_name(part.place.tid, part.thread_name))
            strcpy(part.thread_name, "[exited]");
        TRY(vector_push(&table->parts, part));
    }
    if (table->parts.count == 0)
        TRY(vector_push(&table->parts, (struct table_part){.place = {.tid = -1, .cpu = -1}}));
    TRY_ALLOC(table->cells =
                  calloc(table->parts.count * table->events.count + 1, sizeof *table->cells));
    return NULL;
}

static void cell_add(struct cell *cell, const struct pevkit_reading *reading)
{
    /* A run that the target slept through adds a true 0. One that was missed spoils the mean. */
    cell->missed |= reading->state == PEVKIT_NOT_COUNTED && reading->enabled_ns;
    cell->state = cell->missed ? PEVKIT_NOT_COUNTED : MAXIMUM(cell->state, reading->state);
    tally_add(&cell->count, reading->value);
    tally_add(&cell->enabled_ns, reading->enabled_ns);
    tally_add(&cell->running_ns, reading->running_ns);
}

static struct pevkit_reading time_reading(uint64_t nanoseconds)
{
    return (struct pevkit_reading){.value = nanoseconds,
                                   .enabled_ns = nanoseconds,
                                   .running_ns = nanoseconds,
                                   .state = PEVKIT_EXACT};
}

static struct pevkit_reading reading_of(const struct measurement *measurement, size_t part,
                                        const struct table_event *event)
{
    if (event->source == SOURCE_SET)
        return measurement->readings[part * measurement->row_length + event->index];
    if (event->source == SOURCE_DURATION)
        return time_reading(measurement->elapsed_ns);
    if (!measurement->end)
        return (struct pevkit_reading){.state = PEVKIT_NOT_COUNTED};
    const struct rusage *usage = &measurement->end->usage;
    return time_reading(
        clock_timeval_ns(event->source == SOURCE_USER_TIME ? usage->ru_utime : usage->ru_stime));
}

void stat_table_add(struct stat_table *table, const struct measurement *measurement)
{
    for (size_t part = 0; part < table->parts.count; part++) {
        for (size_t event = 0; event < table->events.count; event++) {
            struct pevkit_reading reading =
                reading_of(measurement, part, &table->events.items[event]);
            cell_add(stat_table_cell(table, part, event), &reading);
        }
    }
    struct table_times *times = &table->times;
    tally_add(&times->elapsed_ns, measurement->elapsed_ns);
    tally_add(&times->counting_ns, measurement->counting_ns);
    const struct pevkit_command_end *end = measurement->end;
    if (!end)
        return;
    tally_add(&times->user_ns, clock_timeval_ns(end->usage.ru_utime));
    tally_add(&times->system_ns, clock_timeval_ns(end->usage.ru_stime));
    if (end->peak_bytes > times->peak_bytes) {
        times->peak_bytes = end->peak_bytes;
        times->peak_is_bound = end->peak_is_bound;
    }
}

void stat_table_clear(struct stat_table *table)
{
    memset(table->cells, 0, table->parts.count * table->events.count * sizeof *table->cells);
    table->times = (struct table_times){0};
}

double cell_running_percent(const struct cell *cell)
{
    if (cell->state == PEVKIT_EXACT || cell->enabled_ns.mean == 0)
        return 100;
    return (double)(100 * cell->running_ns.mean / cell->enabled_ns.mean);
}
