/* One event of a profile, as a view's options want it shown. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "profile/model.h"
#include <pevkit/view.h>

enum sort_key {
    SORT_THREAD_NAME,
    SORT_THREAD,
    SORT_PROCESS,
    SORT_MODULE,
    SORT_FUNCTION,
    SORT_LINE,
    SORT_RANK,
    SORT_HOST,
    SORT_FUNCTION_NAME, /* whatever the module, so that two builds can be compared */
    SORT_KEY_COUNT
};

struct sort_keys {
    enum sort_key keys[SORT_KEY_COUNT];
    size_t count;
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);

struct view {
    struct pevkit_profile *profile;
    struct pevkit_view_options options;
    struct sort_keys keys;
    FILE *out;
    uint32_t event;
};

MUST_USE struct pevkit_error *view_read_options(struct view *view,
                                                const struct pevkit_view_options *options);

static inline const struct profile_event *view_event(const struct view *view)
{
    return &view->profile->events.items[view->event];
}

/* Moves to the first event to show that is not before the current one; false if there is none. */
bool view_find_event(struct view *view);

#define view_for_each_event(view) for ((view)->event = 0; view_find_event(view); (view)->event++)

#define view_for_each_entry(entry, view)                                                           \
    vector_for_each(entry, &(view)->profile->entries)                                              \
        if ((entry)->event == (view)->event)

/* For a format that holds one event: moves to the most sampled, or to NO_ID, and says so. */
MUST_USE struct pevkit_error *view_choose_one_event(struct view *view);

/* What was measured, as a string for free(); NULL when memory runs out. */
char *view_title(const struct view *view);

/* NO_ID if the profile has no wall time. */
uint32_t view_wall_event(const struct view *view);

/* For a recording of wall time that has no sample on a CPU. */
MUST_USE struct pevkit_error *note_only_waits(struct pevkit_notices *notices, const char *title);

/* What formats that hold a plain count give: samples, or microseconds of wall time. */
uint64_t view_count(const struct view *view, struct tally tally);

/* A thread's pid or tid, kept apart from the same number in the other merged captures. */
static inline uint64_t view_distinct_id(const struct pevkit_profile *profile,
                                        const struct profile_thread *thread, uint32_t id)
{
    return (uint64_t)profile_thread_key(profile, thread).capture * 10000000 + id;
}

double view_percent(const struct view *view, uint64_t weight);

json_t *view_json_tally(const struct view *view, struct tally tally);

/* A weight as a time or a count, whichever the event has. */
struct short_text view_amount(const struct view *view, uint64_t weight);

/* The least weight that is shown, by the options' limit or else by the view's usual one. */
uint64_t view_least_weight(const struct view *view, double usual_percent);

/* Whether the options ask for this direction of tree. */
bool view_wants_tree(const struct view *view, enum pevkit_view_tree direction);

MUST_USE struct pevkit_error *text_view_write(struct view *view);
MUST_USE struct pevkit_error *json_view_write(struct view *view);
MUST_USE struct pevkit_error *folded_view_write(struct view *view);
MUST_USE struct pevkit_error *svg_view_write(struct view *view);
MUST_USE struct pevkit_error *html_view_write(struct view *view);
MUST_USE struct pevkit_error *firefox_view_write(struct view *view);
MUST_USE struct pevkit_error *trace_view_write(struct view *view);
MUST_USE struct pevkit_error *pprof_view_write(struct view *view);
