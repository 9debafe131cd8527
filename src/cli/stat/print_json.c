/* --format json: one document, which with -I grows by a line for each interval. */
#include "base/json.h"
#include "cli/stat/printer.h"
#include <math.h>

static json_t *mean_ns(const struct tally *time)
{
    return time->count ? json_count((uint64_t)roundl(time->mean)) : json_null();
}

static json_t *describe_derived(const struct derived *derived)
{
    if (!derived->unit)
        return NULL;
    return json_pack("{sf ss+}", "value", derived->value, "unit", derived->is_percent ? "% " : "",
                     derived->unit);
}

static json_t *describe_line(const struct line *line)
{
    const struct cell *cell = line->cell;
    const struct pevkit_set_part *place = &line->part->place;
    bool counted = cell_is_counted(cell);
    return json_pack("{so so* so* so* so so ss so* so so so*}", "name",
                     json_text(line->event->name), "cpu",
                     place->cpu < 0 ? NULL : json_integer(place->cpu), "tid",
                     place->tid < 0 ? NULL : json_integer(place->tid), "thread",
                     place->tid < 0 ? NULL : json_text(line->part->thread_name), "value",
                     counted ? json_amount((double)line_value(line)) : json_null(), "unit",
                     json_text(line->event->unit), "state", pevkit_reading_state_name(cell->state),
                     "standard_error",
                     counted && cell->count.count > 1
                         ? json_real(tally_standard_error(&cell->count) * line->event->scale)
                         : NULL,
                     "enabled_ns", mean_ns(&cell->enabled_ns), "running_ns",
                     mean_ns(&cell->running_ns), "derived", describe_derived(&line->derived));
}

struct pevkit_error *print_json(const struct printer *printer, const struct lines *lines,
                                const struct pevkit_notices *notices)
{
    json_auto_t *events = json_array();
    vector_for_each(line, &lines->list)
        TRY(json_push(events, describe_line(line)));
    json_auto_t *texts = json_notices(notices);
    const struct stat_table *table = lines->table;
    const struct table_times *times = &table->times;
    if (table->interval_end_ns) {
        fputs(printer->tables_printed ? "," : "{\"intervals\": [\n", printer->out);
        TRY(json_print_part(printer->out, json_pack("{sI so so sO sO}", "time_ns",
                                                    (json_int_t)table->interval_end_ns,
                                                    "elapsed_ns", mean_ns(&times->elapsed_ns),
                                                    "counted_ns", mean_ns(&times->counting_ns),
                                                    "events", events, "notices", texts)));
        fputc('\n', printer->out);
        return NULL;
    }
    return json_print(
        printer->out,
        json_pack("{sI so so so so so sb sO sO}", "runs", (json_int_t)times->elapsed_ns.count,
                  "elapsed_ns", mean_ns(&times->elapsed_ns), "counted_ns",
                  mean_ns(&times->counting_ns), "user_ns", mean_ns(&times->user_ns), "system_ns",
                  mean_ns(&times->system_ns), "peak_bytes",
                  times->user_ns.count ? json_count(times->peak_bytes) : json_null(),
                  "peak_is_bound", times->peak_is_bound, "events", events, "notices", texts));
}

void print_json_end(const struct printer *printer)
{
    if (printer->settings->interval_ns && printer->tables_printed)
        fputs("]}\n", printer->output.stream);
}
