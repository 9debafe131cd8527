#include "base/clock.h"
#include "base/text.h"
#include "cli/watch_output.h"
#include <inttypes.h>

enum {
    SHOWN_STACKS = 3, /* for each site */
    SHOWN_FRAMES = 12,
    SHOWN_CHANGES = 20,
};

static void print_frame(FILE *out, const struct pevkit_watch_frame *frame)
{
    text_print(out, frame->function ?: "[unknown]");
    if (frame->file && frame->line) {
        fputs("  ", out);
        text_print(out, basename(frame->file));
        fprintf(out, ":%" PRIu32, frame->line);
    } else if (frame->module) {
        fputs("  ", out);
        text_print(out, basename(frame->module));
        if (frame->module[0] == '/')
            fprintf(out, "+0x%" PRIx64, frame->offset);
    }
}

/* What calls main() is the same in every program. */
static bool ends_the_stack(const struct watch_view *view, const struct pevkit_watch_frame *frame)
{
    return !view->in_full && frame->function && text_equal(frame->function, "main");
}

static void print_callers(const struct watch_view *view, const struct pevkit_watch_stack *stack,
                          const char *first_margin, size_t most)
{
    if (stack->frame_count && ends_the_stack(view, stack->frames))
        return;
    const char *margin = first_margin;
    size_t end = MINIMUM(stack->frame_count, most);
    for (size_t i = 1; i < end; i++, margin = "") {
        fprintf(view->out, "%22s  ", margin);
        print_frame(view->out, &stack->frames[i]);
        fputc('\n', view->out);
        if (ends_the_stack(view, &stack->frames[i]))
            return;
    }
    if (end < stack->frame_count)
        fprintf(view->out, "%22s  ... %zu more\n", margin, stack->frame_count - end);
    else if (stack->cut)
        fprintf(view->out, "%22s  [cut]\n", margin);
}

static void print_site(const struct watch_view *view, const struct pevkit_watch_site *site)
{
    fprintf(view->out, "%12s  ", text_of_count(site->hits).text);
    print_frame(view->out, site->frame);
    fputc('\n', view->out);
    size_t shown = view->in_full ? site->stack_count : MINIMUM(site->stack_count, SHOWN_STACKS);
    uint64_t rest = site->hits;
    for (size_t i = 0; i < shown; i++) {
        char margin[48];
        snprintf(margin, sizeof margin, "%s from", text_of_count(site->stacks[i].hits).text);
        print_callers(view, &site->stacks[i], margin, view->in_full ? SIZE_MAX : SHOWN_FRAMES);
        rest -= site->stacks[i].hits;
    }
    if (rest)
        fprintf(view->out, "%17s from  %zu more stacks, which --full shows\n",
                text_of_count(rest).text, site->stack_count - shown);
}

static void print_values(FILE *out, const struct pevkit_watch_change *change)
{
    text_print(out, change->part);
    fputs(*change->part ? ": " : "", out);
    text_print(out, change->old_value);
    fputs(" -> ", out);
    text_print(out, change->new_value);
}

static struct pevkit_error *print_changes(const struct watch_view *view, struct pevkit_watch *watch)
{
    const struct pevkit_watch_result *result = pevkit_watch_result(watch);
    size_t count = result->change_count;
    if (count)
        fprintf(view->out, "\n%12s  values, in order\n", "thread");
    for (size_t i = 0; i < count; i++) {
        if (!view->in_full && count > SHOWN_CHANGES && i == SHOWN_CHANGES / 2) {
            fprintf(view->out, "%12s  %s more, which --full shows\n", "...",
                    text_of_count(count - SHOWN_CHANGES).text);
            i = count - SHOWN_CHANGES / 2;
        }
        struct pevkit_watch_change change;
        TRY(pevkit_watch_change(watch, i, false, &change));
        fprintf(view->out, "%12" PRIu32 "  ", change.tid);
        print_values(view->out, &change);
        fputs("  in ", view->out);
        print_frame(view->out, change.frame);
        fputc('\n', view->out);
    }
    if (result->hits_without_values)
        fprintf(view->out, "%12s  hits have no values, since threads raced or blocked signals\n",
                text_of_count(result->hits_without_values).text);
    return NULL;
}

static void print_heading(FILE *out, const struct pevkit_watch *watch)
{
    static const char *const nouns[][2] = {
        {NULL}, {"read", "reads"}, {"write", "writes"}, {"access", "accesses"}, {"call", "calls"}};
    const struct pevkit_watch_result *result = pevkit_watch_result(watch);
    text_print(out, pevkit_watch_expression(watch));
    bool is_bounded = result->hits_at_most != UINT64_MAX;
    fprintf(out, ": %s%s", is_bounded ? "" : "at least ", text_of_count(result->hits).text);
    if (is_bounded && result->hits_at_most > result->hits)
        fprintf(out, " to %s", text_of_count(result->hits_at_most).text);
    fprintf(out, " %s  (",
            nouns[result->access][(is_bounded ? result->hits_at_most : result->hits) != 1]);
    if (result->access != PEVKIT_ACCESS_EXECUTE) {
        text_print(out, result->type ?: "");
        fprintf(out, "%s%s byte%s ", result->type ? ", " : "", text_of_count(result->length).text,
                result->length == 1 ? "" : "s");
    }
    fprintf(out, "at 0x%" PRIx64 ")\n", result->address);
    if (result->lost)
        fprintf(out, "%12s  samples were lost, and have no site\n",
                text_of_count(result->lost).text);
}

struct pevkit_error *watch_print_hit_text(const struct watch_view *view,
                                          const struct pevkit_watch_hit *hit)
{
    FILE *out = view->out;
    uint64_t elapsed = hit->time - MINIMUM(view->start_ns, hit->time);
    fprintf(out, "%5" PRIu64 ".%06" PRIu64 "  ", elapsed / NS_PER_SECOND,
            elapsed % NS_PER_SECOND / NS_PER_US);
    text_print(out, hit->thread_name ?: "");
    fprintf(out, " %" PRIu32 "  ", hit->tid);
    text_print(out, pevkit_watch_expression(hit->watch));
    for (size_t i = 0; i < hit->change_count; i++) {
        struct pevkit_watch_change change;
        TRY(pevkit_watch_change(hit->watch, hit->first_change + i, false, &change));
        fputs(i ? ", " : *change.part ? "" : ": ", out);
        print_values(out, &change);
    }
    fputs("  in ", out);
    print_frame(out, hit->stack->frames);
    fputc('\n', out);
    return NULL;
}

static struct pevkit_error *print_last_hits(const struct watch_view *view)
{
    size_t count = 0;
    while (view->last_reason && pevkit_watcher_last_hit(view->watcher, count))
        count++;
    if (count)
        fprintf(view->out, "\n%s The last %s:\n", view->last_reason, count == 1 ? "hit" : "hits");
    while (count--) {
        const struct pevkit_watch_hit *hit = pevkit_watcher_last_hit(view->watcher, count);
        TRY(watch_print_hit_text(view, hit));
        print_callers(view, hit->stack, "from", SIZE_MAX);
    }
    return NULL;
}

struct pevkit_error *watch_print_text(const struct watch_view *view)
{
    struct pevkit_watch *watch;
    for (size_t i = 0; (watch = pevkit_watcher_get(view->watcher, i)); i++) {
        const struct pevkit_watch_result *result = pevkit_watch_result(watch);
        if (result->unset)
            continue;
        fputs(i ? "\n" : "", view->out);
        print_heading(view->out, watch);
        for (size_t site = 0; site < result->site_count; site++)
            print_site(view, &result->sites[site]);
        TRY(print_changes(view, watch));
    }
    return print_last_hits(view);
}
