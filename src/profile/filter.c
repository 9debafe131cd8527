#include "profile/filter.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"

#define WHOLE_SPAN UINT64_C(1000000000)

static struct pevkit_error *copy_ids(struct hash_map *set, const pid_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(hash_map_put(set, (uint32_t)ids[i], 1));
    return NULL;
}

static struct pevkit_error *copy_names(struct sample_filter *filter, struct name_list *copies,
                                       const char *const *names, size_t count)
{
    TRY(vector_extend_to(&copies->list, count));
    for (size_t i = 0; i < count; i++)
        TRY(string_table_keep(&filter->strings, names[i], &copies->list.items[i]));
    return NULL;
}

static bool parse_share(char *text, uint64_t *share)
{
    if (!text || !text_ends_with(text, "%"))
        return false;
    text[strlen(text) - 1] = '\0';
    return !text[strspn(text, "0123456789.")] &&
           number_parse_duration(text, WHOLE_SPAN / 100, share) && *share <= WHOLE_SPAN;
}

/* "0%-10%", "10%/2" or "10%". */
static bool parse_share_range(char *text, struct time_range *range)
{
    if (strchr(text, '-'))
        return parse_share(strsep(&text, "-"), &range->start) && parse_share(text, &range->stop);
    uint64_t length;
    uint64_t place = 1;
    if (!parse_share(strsep(&text, "/"), &length) || (text && !number_parse(text, &place)) ||
        length == 0 || place == 0 || place > WHOLE_SPAN / length)
        return false;
    *range = (struct time_range){(place - 1) * length, place * length};
    return true;
}

static bool parse_seconds_range(char *text, struct time_range *range)
{
    const char *start = strsep(&text, ",");
    *range = (struct time_range){0, UINT64_MAX};
    return (!*start || number_parse_duration(start, NS_PER_SECOND, &range->start)) &&
           (!text || !*text || number_parse_duration(text, NS_PER_SECOND, &range->stop));
}

static struct pevkit_error *not_a_time(const char *text)
{
    return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "'%s' is not a range of time", text),
                             "Give START,STOP in the seconds that 'pevkit script' shows, or a "
                             "share such as 0%%-10%% or 10%%/2.");
}

static struct pevkit_error *parse_times(struct sample_filter *filter, const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    bool shares = filter->times_are_shares = strchr(text, '%') != NULL;
    /* Either "1, 2" is one range, or it is two that are open-ended. */
    if (!shares && (strstr(text, ", ") || strstr(text, " ,")))
        return not_a_time(text);
    char *rest = copy;
    for (char *word; (word = strtok_r(rest, shares ? ", \t" : " \t", &rest));) {
        struct time_range range;
        if (!(shares ? parse_share_range : parse_seconds_range)(word, &range) ||
            range.start > range.stop)
            return not_a_time(text);
        TRY(vector_push(&filter->times, range));
    }
    return filter->times.count ? NULL : not_a_time(text);
}

struct pevkit_error *sample_filter_init(struct sample_filter *filter,
                                        const struct pevkit_sample_options *options)
{
    TRY(copy_ids(&filter->pids, options->pids, options->pid_count));
    TRY(copy_ids(&filter->tids, options->tids, options->tid_count));
    TRY(copy_names(filter, &filter->thread_names, options->thread_names,
                   options->thread_name_count));
    TRY(copy_names(filter, &filter->modules, options->modules, options->module_count));
    TRY(copy_names(filter, &filter->functions, options->functions, options->function_count));
    return options->time ? parse_times(filter, options->time) : NULL;
}

void sample_filter_deinit(struct sample_filter *filter)
{
    hash_map_deinit(&filter->pids);
    hash_map_deinit(&filter->tids);
    vector_deinit(&filter->thread_names.list);
    vector_deinit(&filter->modules.list);
    vector_deinit(&filter->functions.list);
    vector_deinit(&filter->times);
    string_table_deinit(&filter->strings);
}

/* Never the whole span, so that slices that meet hold each sample once. */
static uint64_t share_of_span(struct time_range span, uint64_t time)
{
    return (uint64_t)((unsigned __int128)(time - span.start) * WHOLE_SPAN /
                      ((unsigned __int128)(span.stop - span.start) + 1));
}

bool sample_filter_keeps_time(const struct sample_filter *filter, uint64_t time)
{
    if (filter->times_are_shares)
        time = share_of_span(filter->span, time);
    vector_for_each(range, &filter->times)
        if (time >= range->start &&
            (time < range->stop || (time == range->stop && !filter->times_are_shares)))
            return true;
    return filter->times.count == 0;
}

/* The first and the last slice reach past the samples, to the ends of the recording. */
static uint64_t time_at_share(struct time_range span, uint64_t share)
{
    if (share == 0 || share >= WHOLE_SPAN)
        return share ? UINT64_MAX : 0;
    return span.start +
           (uint64_t)((unsigned __int128)(span.stop - span.start) * share / WHOLE_SPAN);
}

uint64_t sample_filter_time_within(const struct sample_filter *filter, uint64_t start, uint64_t end)
{
    if (end <= start)
        return 0;
    uint64_t kept = filter->times.count ? 0 : end - start;
    vector_for_each(given, &filter->times) {
        struct time_range range = *given;
        if (filter->times_are_shares)
            range = (struct time_range){time_at_share(filter->span, range.start),
                                        time_at_share(filter->span, range.stop)};
        if (range.start < end && range.stop > start)
            kept += MINIMUM(range.stop, end) - MAXIMUM(range.start, start);
    }
    return MINIMUM(kept, end - start);
}

static bool keeps_id(const struct hash_map *set, uint32_t id)
{
    return set->count == 0 || hash_map_find(set, id);
}

bool name_list_has(const struct name_list *names, const char *name)
{
    vector_for_each(candidate, &names->list)
        if (name && text_equal(*candidate, name))
            return true;
    return false;
}

bool sample_filter_keeps_thread(const struct sample_filter *filter,
                                const struct thread_identity *thread)
{
    return keeps_id(&filter->pids, thread->pid) && keeps_id(&filter->tids, thread->tid) &&
           (filter->thread_names.list.count == 0 ||
            name_list_has(&filter->thread_names, thread->name));
}

const char *module_short_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

bool sample_filter_keeps_module(const struct sample_filter *filter,
                                const struct sample_stack *stack)
{
    if (filter->modules.list.count == 0)
        return true;
    const struct module *module = stack->count ? stack->frames[0].location.module : NULL;
    const char *path = module ? module->path : "[unknown]";
    return name_list_has(&filter->modules, path) ||
           name_list_has(&filter->modules, module_short_name(path));
}
