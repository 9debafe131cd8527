#include "cli/compare/gate.h"

#include "base/text.h"
#include "cli/compare/results.h"
#include <math.h>
#include <pevkit/event_list.h>
#include <strings.h>

#define FAR_ABOVE 1.25
#define ROUNDING 1e-12

static const char *const metric_spellings[][5] = {
    {WALL_TIME, "wall", "time", "elapsed", "duration_time"},
    {CPU_TIME, "cpu"},
    {PEAK_MEMORY, "memory", "rss"},
};

static const char *usual_metric_named(const char *name)
{
    for (size_t row = 0; row < COUNT_OF(metric_spellings); row++)
        for (size_t i = 0; i < COUNT_OF(*metric_spellings) && metric_spellings[row][i]; i++)
            if (strcasecmp(name, metric_spellings[row][i]) == 0)
                return metric_spellings[row][0];
    return NULL;
}

struct pevkit_error *gates_add(struct gates *gates, const char *text)
{
    text += strspn(text, " ");
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    double percent = equals ? strtod(equals + 1, &end) : 0;
    if (!equals || equals == text || end == equals + 1 || !isfinite(percent) || percent <= -100 ||
        !text_equal(end + strspn(end, " "), "%"))
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is not METRIC=N%%, as in " WALL_TIME "=5%%",
                         text);
    while (equals[-1] == ' ')
        equals--;
    AUTO_FREE char *name = strndup(text, (size_t)(equals - text));
    TRY_ALLOC(name);
    TRY(vector_push(&gates->list, (struct gate){.percent = percent}));
    TRY_ALLOC(vector_last(&gates->list).metric = strdup(usual_metric_named(name) ?: name));
    return NULL;
}

bool gate_needs_event(const struct gate *gate)
{
    return !usual_metric_named(gate->metric) && !text_starts_with(gate->metric, REGION_PREFIX);
}

static bool is_event(const char *name)
{
    struct pevkit_event_list *list = NULL;
    bool is_known = !error_discard(pevkit_event_list_create(&list)) &&
                    !error_discard(pevkit_event_list_add(list, name, NULL));
    pevkit_event_list_destroy(list);
    return is_known;
}

/* Both the path and the event may hold colons, so the event is the longest ending that is one. */
const char *gate_region_event(const struct gate *gate)
{
    if (!text_starts_with(gate->metric, REGION_PREFIX))
        return NULL;
    for (const char *rest = gate->metric + strlen(REGION_PREFIX); (rest = strchr(rest, ':'));) {
        if (!usual_metric_named(++rest) && is_event(rest))
            return rest;
    }
    return NULL;
}

bool gate_names_fallback(const struct gate *gate, const char *metric)
{
    if (!text_starts_with(metric, gate->metric))
        return false;
    const char *added = metric + strlen(gate->metric);
    return text_equal(added, ":u") || (text_equal(added, "u") && strpbrk(gate->metric, ":/"));
}

enum gate_outcome gate_judge(const struct gate *gate, const struct interval *ratio)
{
    double limit = (1 + gate->percent / 100) * (1 + ROUNDING);
    if (!ratio->known)
        return GATE_TOO_FEW_RUNS;
    if (ratio->low > limit)
        return GATE_FAILS;
    if (ratio->high <= limit)
        return GATE_HOLDS;
    return ratio->estimate > limit * FAR_ABOVE ? GATE_TOO_NOISY : GATE_UNDECIDED;
}
