/* The report as JSON: every row, and trees as flat lists so that no parser meets deep nesting. */
#include "base/json.h"
#include "export/call_tree.h"
#include "export/imbalance.h"
#include "export/table.h"
#include "export/wall_sites.h"

/* Takes the value. */
static struct pevkit_error *set(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) == 0 ? NULL : error_no_memory();
}

static struct pevkit_error *set_function(const struct view *view, json_t *object, uint32_t id)
{
    const struct profile_function *function = &view->profile->functions.items[id];
    const char *label;
    TRY(profile_function_label(view->profile, id, &label));
    TRY(set(object, "function", json_text(label)));
    TRY(set(object, "module", json_text(function->module)));
    return set(object, "kernel", json_boolean(function->kind == FUNCTION_KERNEL));
}

static struct pevkit_error *set_key(const struct view *view, json_t *object,
                                    const struct table_row *row, enum sort_key key)
{
    const struct profile_thread *thread = &view->profile->threads.items[row->thread];
    const struct profile_frame *frame = &view->profile->frames.items[row->frame];
    const struct profile_function *function = &view->profile->functions.items[frame->function];
    struct profile_origin origin = profile_origin_of(view->profile, thread->source);
    switch (key) {
    case SORT_RANK:
        return set(object, "rank", origin.rank == NO_ID ? json_null() : json_integer(origin.rank));
    case SORT_HOST:
        return set(object, "host", json_text(origin.host));
    case SORT_MODULE:
        return function->kind == FUNCTION_SYNTHETIC
                   ? set_function(view, object, frame->function)
                   : set(object, "module", json_text(function->module));
    case SORT_FUNCTION:
        TRY(set_function(view, object, frame->function));
        return set(object, "inlined", json_boolean(row->always_inlined));
    case SORT_LINE:
        TRY(set(object, "file", json_text(frame->file)));
        TRY(set(object, "line", frame->file ? json_integer(frame->line) : json_null()));
        return frame->file ? NULL : set_function(view, object, frame->function);
    default:
        if (key != SORT_THREAD_NAME)
            TRY(set(object, "pid", json_integer((int32_t)thread->pid)));
        if (key == SORT_THREAD)
            TRY(set(object, "tid", json_integer((int32_t)thread->tid)));
        return set(object, "comm", json_text(thread->name));
    }
}

static struct pevkit_error *add_rows(const struct view *view, json_t *event)
{
    AUTO(table) struct table table = {0};
    TRY(table_build(&table, view, &view->keys));
    json_t *rows = json_array();
    TRY(set(event, "rows", rows));
    vector_for_each(row, &table.rows) {
        if (table_row_weight(view, row) < view_least_weight(view, 0))
            break;
        json_t *object = json_object();
        TRY(json_push(rows, object));
        for (size_t i = 0; i < view->keys.count; i++)
            TRY(set_key(view, object, row, view->keys.keys[i]));
        TRY(set(object, "self", view_json_tally(view, row->self)));
        TRY(set(object, "total", view_json_tally(view, row->total)));
    }
    return NULL;
}

static struct pevkit_error *add_tree(const struct view *view, json_t *event,
                                     enum pevkit_view_tree direction)
{
    if (!view_wants_tree(view, direction))
        return NULL;
    AUTO(call_tree) struct call_tree tree = {0};
    TRY(call_tree_build(&tree, view, direction, view_least_weight(view, USUAL_TREE_PERCENT)));
    json_t *nodes = json_array();
    TRY(set(event, direction == PEVKIT_TREE_TOP_DOWN ? "top_down" : "bottom_up", nodes));
    size_t depth = 0;
    for (uint32_t id = CALL_TREE_ROOT; (id = call_tree_next(&tree, id, &depth)) != NO_ID;) {
        const struct call_node *node = &tree.nodes.items[id];
        json_t *object = json_pack("{so}", "depth", json_count(depth - 1));
        TRY(json_push(nodes, object));
        TRY(set_function(view, object, node->function));
        if (direction == PEVKIT_TREE_TOP_DOWN)
            TRY(set(object, "self", view_json_tally(view, node->self)));
        TRY(set(object, "total", view_json_tally(view, node->total)));
    }
    return NULL;
}

static struct pevkit_error *add_event(const struct view *view, json_t *events)
{
    const struct profile_event *event = view_event(view);
    json_t *object = json_pack(
        "{sosssososososo}", "name", json_text(event->name), "unit",
        event->weighs_time ? "ns" : "events", "samples", json_count(event->kept.samples), "weight",
        json_count(event->kept.weight), "unfiltered_samples", json_count(event->all.samples),
        "samples_with_stacks", json_count(event->samples_with_stacks), "cut_samples",
        json_count(event->cut_samples));
    TRY(json_push(events, object));
    TRY(imbalance_json_add(view, object));
    TRY(add_rows(view, object));
    TRY(add_tree(view, object, PEVKIT_TREE_TOP_DOWN));
    return add_tree(view, object, PEVKIT_TREE_BOTTOM_UP);
}

struct pevkit_error *json_view_write(struct view *view)
{
    TRY(call_tree_check_function(view));
    json_auto_t *document =
        json_pack("{s[]sosos[]}", "events", "lost", json_count(view->profile->lost), "throttles",
                  json_count(view->profile->throttles), "notices");
    TRY_ALLOC(document);
    view_for_each_event(view)
        TRY(add_event(view, json_object_get(document, "events")));
    view->event = view_wall_event(view);
    if (view->event != NO_ID)
        TRY(wall_json_add(view, document));
    vector_for_each(notice, &view->profile->notices.list)
        TRY(json_push(json_object_get(document, "notices"), json_text(notice->text)));
    return json_print(view->out, TAKE(document));
}
