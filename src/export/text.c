/* The text report: for each event a summary, a table and trees. */
#include "export/text.h"

#include "base/text.h"
#include "export/call_tree.h"
#include "export/imbalance.h"
#include "export/wall_sites.h"

enum {
    OVERVIEW_FUNCTIONS = 15,
    OVERVIEW_THREADS = 5,
    LONGEST_TITLE = 40
};

#define BOLD "\033[1m"
#define RED "\033[31m"
#define PLAIN "\033[0m"
#define HOT_PERCENT 5.0

void text_view_heading(const struct view *view, const char *text)
{
    fprintf(view->out, view->options.color ? "\n" BOLD "%s" PLAIN "\n" : "\n%s\n", text);
}

void text_view_share(const struct view *view, struct tally tally)
{
    double percent = view_percent(view, tally.weight);
    if (tally.samples == 0)
        fprintf(view->out, "%8s", "-");
    else if (view->options.color && percent >= HOT_PERCENT)
        fprintf(view->out, RED "%7.2f%%" PLAIN, percent);
    else
        fprintf(view->out, "%7.2f%%", percent);
    if (view->options.sample_counts)
        fprintf(view->out, " %9llu", (unsigned long long)tally.samples);
}

void text_view_share_title(const struct view *view, struct buffer *heading, const char *title)
{
    buffer_append_format(heading, "%8s%s", title, view->options.sample_counts ? "   Samples" : "");
}

size_t text_view_length(const char *text)
{
    size_t length = 0;
    for (; *text; text++)
        length += (*text & 0xc0) != 0x80;
    return length;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

struct thread_census {
    size_t threads;
    bool names_differ;
};

static struct pevkit_error *count_threads(const struct view *view, struct thread_census *census)
{
    AUTO(hash_map) struct hash_map seen = {0};
    const char *name = NULL;
    view_for_each_entry(entry, view) {
        const struct profile_thread *thread = &view->profile->threads.items[entry->thread];
        struct thread_key key = profile_thread_key(view->profile, thread);
        TRY(hash_map_put(&seen, hash_key_pair(key.capture, key.thread), 1));
        census->names_differ |= name && name != thread->name;
        name = thread->name;
    }
    census->threads = seen.count;
    return NULL;
}

void text_view_title(const struct view *view)
{
    const struct pevkit_profile *profile = view->profile;
    if (profile->titles.count > 1) {
        fprintf(view->out, "%zu recordings: ", profile->titles.count);
    } else if (profile->titles.count == 1) {
        text_print_within(view->out, profile->titles.items[0], LONGEST_TITLE);
        fputs(": ", view->out);
    }
}

static void write_summary(const struct view *view, size_t threads)
{
    const struct profile_event *event = view_event(view);
    FILE *out = view->out;
    text_view_title(view);
    if (event->weighs_time)
        fprintf(out, "%s of ", text_of_duration(event->kept.weight).text);
    else
        fprintf(out, "%s ", text_of_count(event->kept.weight).text);
    text_print(out, event->name);
    fprintf(out, " in %s ", text_of_count(event->kept.samples).text);
    if (event->kept.samples != event->all.samples)
        fprintf(out, "of %s ", text_of_count(event->all.samples).text);
    fprintf(out, "sample%s, %s thread%s", plural(event->all.samples), text_of_count(threads).text,
            plural(threads));
    if (event->cut_samples)
        fprintf(out, ", %s stack%s cut (%.1f%%)", text_of_count(event->cut_samples).text,
                plural(event->cut_samples),
                100 * (double)event->cut_samples / (double)event->kept.samples);
    else if (event->kept.samples)
        fputs(event->samples_with_stacks ? ", no stack cut" : ", no stacks recorded", out);
    if (view->profile->lost)
        fprintf(out, ", %s lost", text_of_count(view->profile->lost).text);
    if (view->profile->throttles)
        fprintf(out, ", throttled %s time%s", text_of_count(view->profile->throttles).text,
                plural(view->profile->throttles));
    fputc('\n', out);
}

static struct pevkit_error *write_event(const struct view *view, bool with_imbalance)
{
    const struct pevkit_view_options *options = &view->options;
    struct thread_census census = {0};
    TRY(count_threads(view, &census));
    write_summary(view, census.threads);
    if (view_event(view)->kept.samples == 0)
        return NULL;
    bool whole_table = options->sort || options->has_percent_limit;
    bool tree_asked_for = options->function || options->tree > PEVKIT_TREE_NONE;
    if (with_imbalance && !options->sort && !tree_asked_for)
        TRY(imbalance_text_write(view, ""));
    if (options->sort || !tree_asked_for)
        TRY(text_table_write(view, &view->keys, whole_table ? SIZE_MAX : OVERVIEW_FUNCTIONS));
    if (!options->sort && !tree_asked_for && census.names_differ)
        TRY(text_table_write(view, &(struct sort_keys){{SORT_THREAD_NAME}, 1}, OVERVIEW_THREADS));
    bool brief = !tree_asked_for && !options->has_percent_limit;
    if (view_wants_tree(view, PEVKIT_TREE_BOTTOM_UP))
        TRY(text_tree_write(view, PEVKIT_TREE_BOTTOM_UP, brief));
    if (view_wants_tree(view, PEVKIT_TREE_TOP_DOWN))
        TRY(text_tree_write(view, PEVKIT_TREE_TOP_DOWN, brief));
    return NULL;
}

static bool leads_with_waits(const struct view *view)
{
    const struct pevkit_view_options *options = &view->options;
    return view->event != NO_ID && !options->sort && !options->function && !options->event &&
           options->tree <= PEVKIT_TREE_NONE &&
           (view->profile->wall.was_asked_for || options->weight == PEVKIT_WEIGHT_WALL);
}

struct pevkit_error *text_view_write(struct view *view)
{
    TRY(call_tree_check_function(view));
    const char *gap = "";
    view->event = view_wall_event(view);
    bool waits_first = leads_with_waits(view);
    if (waits_first) {
        view_for_each_event(view)
            TRY(imbalance_text_write(view, "\n"));
        view->event = view_wall_event(view);
        TRY(wall_text_write(view));
        gap = "\n";
    }
    view_for_each_event(view) {
        fputs(gap, view->out);
        gap = "\n\n";
        TRY(write_event(view, !waits_first));
    }
    return NULL;
}
