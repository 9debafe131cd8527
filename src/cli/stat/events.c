#include "cli/stat/events.h"

#include <ctype.h>
#include <strings.h>

static const char *const time_names[] = {
    [SOURCE_DURATION] = "duration_time",
    [SOURCE_USER_TIME] = "user_time",
    [SOURCE_SYSTEM_TIME] = "system_time",
};

static const char usual_events[] =
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses";

/* Each -d adds one of these. */
static const char *const detailed_events[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
     "iTLB-load-misses"),
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static struct pevkit_error *add_to_set(struct pevkit_set *set, struct stat_table *table,
                                       const char *names, size_t length)
{
    AUTO_FREE char *copy = strndup(names, length);
    TRY_ALLOC(copy);
    size_t index = pevkit_set_size(set);
    TRY(pevkit_set_add(set, copy));
    for (; index < pevkit_set_size(set); index++)
        TRY(vector_push(&table->events, (struct table_event){.index = index}));
    return NULL;
}

/* The next comma outside a group or a filter, or the end. */
static const char *item_end(const char *item)
{
    for (int depth = 0; *item && (depth > 0 || *item != ','); item++)
        depth += (*item == '{' || *item == '(') - (*item == '}' || *item == ')');
    return item;
}

static enum event_source source_of(const char *item, const char *end)
{
    item += strspn(item, " \t\r\n");
    while (end > item && isspace((unsigned char)end[-1]))
        end--;
    size_t length = (size_t)(end - item);
    for (enum event_source source = SOURCE_DURATION; source <= SOURCE_SYSTEM_TIME; source++)
        if (strlen(time_names[source]) == length &&
            strncasecmp(item, time_names[source], length) == 0)
            return source;
    return SOURCE_SET;
}

/* The times are no kernel events, so the set gets the stretches of the list between them. */
static struct pevkit_error *add_list(struct pevkit_set *set, struct stat_table *table,
                                     const char *list)
{
    for (const char *item = list, *end; *item; item = end + (*end == ',')) {
        end = item_end(item);
        enum event_source source = source_of(item, end);
        if (source == SOURCE_SET)
            continue;
        if (item != list)
            TRY(add_to_set(set, table, list, (size_t)(item - 1 - list)));
        struct table_event time = {source, .name = time_names[source], .unit = "ns", .scale = 1};
        TRY(vector_push(&table->events, time));
        if (!*end)
            return NULL;
        list = end + 1;
    }
    return add_to_set(set, table, list, strlen(list));
}

struct pevkit_error *stat_add_events(const struct stat_settings *settings, struct pevkit_set *set,
                                     struct stat_table *table)
{
    vector_for_each(list, &settings->event_lists.list)
        TRY(add_list(set, table, *list));
    if (settings->event_lists.list.count == 0 && !settings->no_events) {
        TRY(add_list(set, table, stat_measures_cpus(settings) ? "cpu-clock" : "task-clock"));
        TRY(add_list(set, table, usual_events));
    }
    for (size_t i = 0; i < MINIMUM(settings->detail, COUNT_OF(detailed_events)); i++)
        TRY(add_list(set, table, detailed_events[i]));
    return NULL;
}
