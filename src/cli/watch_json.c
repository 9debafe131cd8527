/* Printed piece by piece, since there may be millions of changes. */
#include "base/json.h"
#include "cli/watch_output.h"
#include <inttypes.h>

static json_t *frame_json(const struct pevkit_watch_frame *frame)
{
    return json_pack("{so so so so sb}", "function", json_text(frame->function), "file",
                     json_text(frame->file), "line",
                     frame->line ? json_integer(frame->line) : json_null(), "module",
                     json_text(frame->module), "inlined", frame->inlined);
}

/* Prints an object's members without its braces, and releases it. */
static struct pevkit_error *print_members(FILE *out, json_t *object)
{
    AUTO_FREE char *members = json_serialize(object, JSON_EMBED);
    json_decref(object);
    TRY_ALLOC(members);
    fputs(members, out);
    return NULL;
}

struct printed_frame {
    struct pevkit_watch_frame frame;
    char text[];
};

void watch_view_deinit(struct watch_view *view)
{
    hash_map_for_each(entry, &view->printed_frames)
        free(entry->pointer);
    hash_map_deinit(&view->printed_frames);
}

/* Deep stacks repeat the same few frames millions of times. */
static struct pevkit_error *print_frame(struct watch_view *view,
                                        const struct pevkit_watch_frame *frame)
{
    uint64_t key =
        hash_u64((uintptr_t)frame->function ^ hash_u64((uintptr_t)frame->file + frame->line));
    struct hash_entry *entry;
    TRY(hash_map_entry(&view->printed_frames, key, &entry));
    struct printed_frame *known = entry->pointer;
    if (!known || known->frame.function != frame->function || known->frame.file != frame->file ||
        known->frame.line != frame->line || known->frame.module != frame->module ||
        known->frame.inlined != frame->inlined) {
        json_t *object = frame_json(frame);
        AUTO_FREE char *text = json_serialize(object, 0);
        json_decref(object);
        TRY_ALLOC(text && (known = realloc(known, sizeof *known + strlen(text) + 1)));
        known->frame = *frame;
        memcpy(known->text, text, strlen(text) + 1);
        entry->pointer = known;
    }
    fputs(known->text, view->out);
    return NULL;
}

static struct pevkit_error *print_stack(struct watch_view *view,
                                        const struct pevkit_watch_stack *stack)
{
    FILE *out = view->out;
    fprintf(out, "\"cut\": %s, \"frames\": [", stack->cut ? "true" : "false");
    for (size_t i = 0; i < stack->frame_count; i++) {
        fputs(i ? ", " : "", out);
        TRY(print_frame(view, &stack->frames[i]));
    }
    fputc(']', out);
    return NULL;
}

static struct pevkit_error *print_site(struct watch_view *view,
                                       const struct pevkit_watch_site *site)
{
    FILE *out = view->out;
    TRY(print_members(out, frame_json(site->frame)));
    fprintf(out, ", \"hits\": %" PRIu64 ", \"stacks\": [", site->hits);
    for (size_t i = 0; i < site->stack_count; i++) {
        fprintf(out, "%s\n    {\"hits\": %" PRIu64 ", ", i ? "," : "", site->stacks[i].hits);
        TRY(print_stack(view, &site->stacks[i]));
        fputc('}', out);
    }
    fputc(']', out);
    return NULL;
}

static struct pevkit_error *print_changes(FILE *out, struct pevkit_watch *watch, size_t first,
                                          size_t count, const char *separator)
{
    fputs("\"changes\": [", out);
    for (size_t i = 0; i < count; i++) {
        struct pevkit_watch_change change;
        TRY(pevkit_watch_change(watch, first + i, true, &change));
        fprintf(out, "%s%s{\"tid\": %" PRIu32 ", \"old\": %s, \"new\": %s", i ? "," : "", separator,
                change.tid, change.old_value, change.new_value);
        if (*change.part) {
            fputs(", ", out);
            TRY(print_members(out, json_pack("{so}", "part", json_text(change.part))));
        }
        fputc('}', out);
    }
    fputc(']', out);
    return NULL;
}

static struct pevkit_error *print_watch(struct watch_view *view, struct pevkit_watch *watch)
{
    FILE *out = view->out;
    const struct pevkit_watch_result *result = pevkit_watch_result(watch);
    TRY(print_members(out,
                      json_pack("{so ss}", "expression", json_text(pevkit_watch_expression(watch)),
                                "access", watch_access_name(result->access))));
    if (result->unset) {
        fputs(", \"hits\": null, ", out);
        TRY(print_members(
            out, json_pack("{so}", "error", json_text(pevkit_error_message(result->unset)))));
    } else {
        fprintf(out, ", \"hits\": %" PRIu64 ", \"hits_at_most\": ", result->hits);
        if (result->hits_at_most == UINT64_MAX)
            fputs("null", out);
        else
            fprintf(out, "%" PRIu64, result->hits_at_most);
        fprintf(out,
                ", \"lost\": %" PRIu64 ", \"hits_without_values\": %" PRIu64
                ", \"address\": \"0x%" PRIx64 "\", \"length\": %" PRIu64 ", ",
                result->lost, result->hits_without_values, result->address, result->length);
        TRY(print_members(
            out, json_pack("{sI so so sb}", "unguarded_ns", (json_int_t)result->unguarded_ns,
                           "type", json_text(result->type), "method", json_text(result->method),
                           "sees_kernel", result->sees_kernel)));
    }
    fputs(", \"sites\": [", out);
    for (size_t i = 0; i < result->site_count; i++) {
        fputs(i ? ",\n  {" : "\n  {", out);
        TRY(print_site(view, &result->sites[i]));
        fputc('}', out);
    }
    fputs("], ", out);
    return print_changes(out, watch, 0, result->change_count, "\n  ");
}

struct pevkit_error *watch_print_hit_json(struct watch_view *view,
                                          const struct pevkit_watch_hit *hit)
{
    fprintf(view->out, "{\"time_ns\": %" PRIu64 ", \"pid\": %" PRIu32 ", \"tid\": %" PRIu32 ", ",
            hit->time - MINIMUM(view->start_ns, hit->time), hit->pid, hit->tid);
    TRY(print_members(view->out,
                      json_pack("{so so}", "thread", json_text(hit->thread_name), "expression",
                                json_text(pevkit_watch_expression(hit->watch)))));
    fputs(", ", view->out);
    TRY(print_changes(view->out, hit->watch, hit->first_change, hit->change_count, ""));
    fputs(", ", view->out);
    TRY(print_stack(view, hit->stack));
    fputs("}\n", view->out);
    return NULL;
}

struct pevkit_error *watch_print_json(struct watch_view *view)
{
    FILE *out = view->out;
    uint64_t lost = 0;
    fputs("{\"watches\": [", out);
    struct pevkit_watch *watch;
    for (size_t i = 0; (watch = pevkit_watcher_get(view->watcher, i)); i++) {
        fputs(i ? ",\n {" : "\n {", out);
        TRY(print_watch(view, watch));
        fputc('}', out);
        lost += pevkit_watch_result(watch)->lost;
    }
    fprintf(out, "],\n\"lost\": %" PRIu64 ", \"notices\": [", lost);
    const struct pevkit_notice *notice;
    for (size_t i = 0; (notice = pevkit_notices_get(pevkit_watcher_notices(view->watcher), i));
         i++) {
        fputs(i ? ", " : "", out);
        TRY(json_print_part(out, json_text(notice->text)));
    }
    fputs("], \"last_hits\": [", out);
    const struct pevkit_watch_hit *hit;
    for (size_t age = 0; view->last_reason && (hit = pevkit_watcher_last_hit(view->watcher, age));
         age++) {
        fputs(age ? "," : "\n", out);
        TRY(watch_print_hit_json(view, hit));
    }
    pid_t stopped = pevkit_watcher_stopped_process(view->watcher);
    if (stopped)
        fprintf(out, "], \"stopped_pid\": %d}\n", stopped);
    else
        fputs("]}\n", out);
    return NULL;
}
