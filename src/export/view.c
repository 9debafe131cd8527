#include "export/view.h"

#include "base/clock.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "export/pprof.h"
#include <math.h>
#include <strings.h>

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->keys[i] == key)
            return true;
    return false;
}

static struct pevkit_error *add_sort_key(struct sort_keys *keys, const char *word)
{
    /* To perf, "pid" is a thread. */
    static const struct {
        const char *name;
        enum sort_key key;
    } names[] = {{"comm", SORT_THREAD_NAME}, {"pid", SORT_THREAD},        {"tid", SORT_THREAD},
                 {"thread", SORT_THREAD},    {"tgid", SORT_PROCESS},      {"process", SORT_PROCESS},
                 {"dso", SORT_MODULE},       {"module", SORT_MODULE},     {"sym", SORT_FUNCTION},
                 {"symbol", SORT_FUNCTION},  {"function", SORT_FUNCTION}, {"srcline", SORT_LINE},
                 {"line", SORT_LINE},        {"rank", SORT_RANK},         {"host", SORT_HOST}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(word, names[i].name) != 0)
            continue;
        if (!sort_keys_have(keys, names[i].key))
            keys->keys[keys->count++] = names[i].key;
        return NULL;
    }
    return error_with_remedy(
        error_new(PEVKIT_ERROR_USAGE, "cannot sort by '%s'", word),
        "The keys are comm, pid, tid, tgid, dso, sym, srcline, rank and host.");
}

struct pevkit_error *view_read_options(struct view *view, const struct pevkit_view_options *options)
{
    TRY(SIZED_STRUCT_COPY(&view->options, options));
    TRY(pprof_labels_check(&view->options));
    AUTO_FREE char *copy = strdup(view->options.sort ?: "dso,sym");
    TRY_ALLOC(copy);
    char *rest = copy;
    for (const char *word; (word = strtok_r(rest, ", \t", &rest));)
        TRY(add_sort_key(&view->keys, word));
    return view->keys.count ? NULL : add_sort_key(&view->keys, "");
}

static bool needs_timeline(const struct view *view)
{
    enum pevkit_view_format format = view->options.format;
    return format == PEVKIT_VIEW_HTML || format == PEVKIT_VIEW_FIREFOX ||
           format == PEVKIT_VIEW_TRACE;
}

struct pevkit_error *pevkit_view_prepare(const struct pevkit_view_options *options,
                                         struct pevkit_sample_options *samples)
{
    struct view view = {0};
    TRY(view_read_options(&view, options));
    samples->with_lines |= sort_keys_have(&view.keys, SORT_LINE);
    samples->with_lines |= view.options.format == PEVKIT_VIEW_PPROF && !samples->no_inline;
    samples->with_timeline |= needs_timeline(&view);
    samples->with_switches |= view.options.format == PEVKIT_VIEW_TRACE;
    return NULL;
}

static bool has_exact_event(const struct view *view)
{
    vector_for_each(event, &view->profile->events)
        if (text_equal(event->name, view->options.event))
            return true;
    return false;
}

bool view_find_event(struct view *view)
{
    const char *wanted = view->options.event;
    bool (*matches)(const char *, const char *) =
        wanted && has_exact_event(view) ? text_equal : event_name_matches;
    for (; view->event < view->profile->events.count; view->event++)
        if (view_event(view)->is_wall == (view->options.weight == PEVKIT_WEIGHT_WALL) &&
            (!wanted || matches(view_event(view)->name, wanted)))
            return true;
    return false;
}

struct pevkit_error *view_choose_one_event(struct view *view)
{
    uint32_t chosen = NO_ID;
    uint64_t most = 0;
    size_t candidates = 0;
    view_for_each_event(view) {
        uint64_t samples = view_event(view)->kept.samples;
        candidates += samples > 0;
        if (samples > most) {
            most = samples;
            chosen = view->event;
        }
    }
    view->event = chosen;
    if (candidates < 2)
        return NULL;
    return notices_add(&view->profile->notices, PEVKIT_NOTICE_ADVICE,
                       "these are the stacks of %s, one of %zu events; --event chooses another",
                       view_event(view)->name, candidates);
}

char *view_title(const struct view *view)
{
    size_t count = view->profile->titles.count;
    return count == 1 ? strdup(view->profile->titles.items[0])
                      : text_format("%zu recordings", count);
}

uint32_t view_wall_event(const struct view *view)
{
    vector_for_each(event, &view->profile->events)
        if (event->is_wall)
            return (uint32_t)(event - view->profile->events.items);
    return NO_ID;
}

struct pevkit_error *note_only_waits(struct pevkit_notices *notices, const char *title)
{
    return notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                       "%s has no samples on a CPU; 'pevkit report' shows where its threads waited",
                       title);
}

uint64_t view_count(const struct view *view, struct tally tally)
{
    if (view->options.weight != PEVKIT_WEIGHT_WALL)
        return tally.samples;
    return tally.weight / NS_PER_US + (tally.weight % NS_PER_US >= NS_PER_US / 2);
}

static uint64_t whole_weight(const struct view *view)
{
    return view->options.relative ? view_event(view)->kept.weight : view_event(view)->all.weight;
}

double view_percent(const struct view *view, uint64_t weight)
{
    return weight ? 100 * (double)weight / (double)whole_weight(view) : 0;
}

json_t *view_json_tally(const struct view *view, struct tally tally)
{
    return json_pack("{sososf}", "samples", json_count(tally.samples), "weight",
                     json_count(tally.weight), "percent", view_percent(view, tally.weight));
}

struct short_text view_amount(const struct view *view, uint64_t weight)
{
    return view_event(view)->weighs_time ? text_of_duration(weight) : text_of_count(weight);
}

uint64_t view_least_weight(const struct view *view, double usual_percent)
{
    double percent = view->options.has_percent_limit ? view->options.percent_limit : usual_percent;
    double weight = ceil((double)whole_weight(view) * percent / 100);
    if (weight >= 0x1p64)
        return UINT64_MAX;
    return weight > 0 ? (uint64_t)weight : 0;
}

bool view_wants_tree(const struct view *view, enum pevkit_view_tree direction)
{
    if (view->options.tree != PEVKIT_TREE_DEFAULT)
        return view->options.tree == direction;
    return view->options.function || (direction == PEVKIT_TREE_TOP_DOWN && !view->options.sort &&
                                      view_event(view)->samples_with_stacks);
}

static struct pevkit_error *check_events(struct view *view)
{
    struct pevkit_profile *profile = view->profile;
    bool has_wall = view_wall_event(view) != NO_ID;
    if (view->options.weight == PEVKIT_WEIGHT_WALL && view->options.event)
        return error_new(PEVKIT_ERROR_USAGE, "weigh by wall time or by an event, not both");
    bool has_other_events = profile->events.count || profile->wall.was_left_out;
    if (view->options.weight == PEVKIT_WEIGHT_WALL && !has_wall && has_other_events)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_NOT_FOUND, "the recording does not say when threads waited"),
            "Record it with --wall.");
    if (profile->events.count == has_wall)
        return NULL;
    uint64_t kept = 0;
    size_t shown = 0;
    view_for_each_event(view) {
        kept += view_event(view)->kept.samples;
        shown++;
    }
    if (shown && !kept)
        return notices_add(&profile->notices, PEVKIT_NOTICE_ADVICE, "no sample passes the filters");
    if (shown)
        return NULL;
    AUTO(buffer) struct buffer names = {0};
    vector_for_each(event, &profile->events)
        if (!event->is_wall)
            buffer_append_format(&names, "%s%s", names.size ? ", " : "", event->name);
    return error_with_remedy(
        error_new(PEVKIT_ERROR_NOT_FOUND, "there are no samples of '%s'", view->options.event),
        "The sampled events are: %s.", buffer_text(&names));
}

struct pevkit_error *pevkit_view_write(struct pevkit_profile *profile,
                                       const struct pevkit_view_options *options, FILE *out)
{
    struct view view = {.profile = profile, .out = out};
    TRY(view_read_options(&view, options));
    if (sort_keys_have(&view.keys, SORT_LINE) && !profile->settings.with_lines)
        return error_new(PEVKIT_ERROR_USAGE, "cannot sort by line: the profile has no lines");
    if (needs_timeline(&view) && !profile->settings.with_timeline)
        return error_new(PEVKIT_ERROR_USAGE, "this format needs a profile with a timeline");
    TRY(check_events(&view));
    switch (view.options.format) {
    case PEVKIT_VIEW_TEXT:
        return text_view_write(&view);
    case PEVKIT_VIEW_JSON:
        return json_view_write(&view);
    case PEVKIT_VIEW_FOLDED:
        return folded_view_write(&view);
    case PEVKIT_VIEW_SVG:
        return svg_view_write(&view);
    case PEVKIT_VIEW_HTML:
        return html_view_write(&view);
    case PEVKIT_VIEW_PPROF:
        return pprof_view_write(&view);
    case PEVKIT_VIEW_FIREFOX:
        return firefox_view_write(&view);
    case PEVKIT_VIEW_TRACE:
        return trace_view_write(&view);
    }
    return error_new(PEVKIT_ERROR_USAGE, "there is no format %d", (int)view.options.format);
}
