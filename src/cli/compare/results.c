#include "cli/compare/results.h"

#include "base/text.h"
#include <math.h>

void results_clear(struct results *results)
{
    vector_for_each(contender, &results->contenders) {
        vector_for_each(series, &contender->series)
            vector_deinit(&series->values);
        vector_deinit(&contender->series);
        contender->runs = contender->failures = 0;
    }
}

void results_deinit(struct results *results)
{
    results_clear(results);
    vector_deinit(&results->contenders);
    vector_deinit(&results->units);
    string_table_deinit(&results->metrics);
    string_table_deinit(&results->texts);
}

struct pevkit_error *results_add_contender(struct results *results, const char *text)
{
    if (results->contenders.count == MOST_COMMANDS)
        return error_new(PEVKIT_ERROR_LIMIT, "there are more than %d commands", MOST_COMMANDS);
    TRY(string_table_keep(&results->texts, text, &text));
    return vector_push(&results->contenders, (struct contender){.text = text});
}

struct pevkit_error *results_series(struct results *results, struct contender *contender,
                                    const char *metric, const char *unit, struct series **series)
{
    uint32_t id;
    TRY(string_table_intern(&results->metrics, metric, &id));
    if (id >= MOST_METRICS)
        return error_new(PEVKIT_ERROR_LIMIT,
                         "there are more than %d metrics, those of regions included", MOST_METRICS);
    if (id == results->units.count) {
        TRY(string_table_keep(&results->texts, unit, &unit));
        TRY(vector_push(&results->units, unit));
    }
    TRY(vector_extend_to(&contender->series, (size_t)id + 1));
    *series = &contender->series.items[id];
    return NULL;
}

struct pevkit_error *results_add(struct results *results, struct contender *contender,
                                 const char *metric, const char *unit, double amount)
{
    struct series *series;
    TRY(results_series(results, contender, metric, unit, &series));
    /* One that has missed a run stays short, and so not counted. */
    if (series->values.count == contender->runs)
        return vector_push(&series->values, amount);
    if (series->values.count > contender->runs)
        vector_last(&series->values) += amount;
    return NULL;
}

struct pevkit_error *results_add_count(struct results *results, struct contender *contender,
                                       const char *metric, const char *unit, double amount,
                                       bool is_user_only)
{
    struct series *series;
    TRY(results_series(results, contender, metric, unit, &series));
    series->is_user_only |= is_user_only;
    return results_add(results, contender, metric, unit, amount);
}

size_t results_find_metric(const struct results *results, const char *name)
{
    for (size_t i = 0; i < results_metric_count(results); i++)
        if (text_equal(results_metric_name(results, i), name))
            return i;
    return SIZE_MAX;
}

const struct series *contender_series(const struct contender *contender, size_t metric)
{
    if (metric >= contender->series.count)
        return NULL;
    const struct series *series = &contender->series.items[metric];
    vector_for_each(value, &series->values)
        if (isnan(*value))
            return NULL;
    return contender->runs && series->values.count == contender->runs ? series : NULL;
}
