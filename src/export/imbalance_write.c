#include "export/imbalance.h"
#include "export/text.h"

enum {
    FUNCTIONS_SHOWN = 5,
    WIDEST_MEMBER = 20,
    NARROWEST_FUNCTION = 24
};

/* A function is listed if it differs by this much of a member's mean. */
#define LEAST_SHARE_LISTED 0.01

static bool is_listed(const struct imbalance *imbalance, const struct spread *spread)
{
    return (double)(spread->most - spread->least) >=
           LEAST_SHARE_LISTED * (double)imbalance->whole.mean;
}

static int member_width(const struct imbalance *imbalance)
{
    size_t width = strlen("Rank");
    vector_for_each(member, &imbalance->members) {
        size_t length = imbalance->by_rank ? (size_t)snprintf(NULL, 0, "%u", member->rank)
                                           : text_view_length(member->host);
        width = MAXIMUM(width, length);
    }
    return (int)MINIMUM(width, WIDEST_MEMBER);
}

static void write_extreme(const struct view *view, const struct imbalance *imbalance,
                          uint64_t weight, uint32_t id)
{
    const struct member *member = &imbalance->members.items[id];
    int width = member_width(imbalance);
    fprintf(view->out, "%10s ", view_amount(view, weight).text);
    if (imbalance->by_rank)
        fprintf(view->out, "%-*u", width, member->rank);
    else
        text_print_column(view->out, member->host, (size_t)width);
}

static struct pevkit_error *write_spread(const struct view *view, const struct imbalance *imbalance,
                                         const struct spread *spread, size_t room)
{
    const char *label = "[all]";
    if (spread->function != NO_ID)
        TRY(profile_function_label(view->profile, spread->function, &label));
    write_extreme(view, imbalance, spread->least, spread->least_member);
    fprintf(view->out, "%10s", view_amount(view, spread->mean).text);
    write_extreme(view, imbalance, spread->most, spread->most_member);
    fputs("  ", view->out);
    text_print_within(view->out, label, room);
    fputc('\n', view->out);
    return NULL;
}

struct pevkit_error *imbalance_text_write(const struct view *view, const char *after)
{
    AUTO(imbalance) struct imbalance imbalance = {0};
    TRY(imbalance_build(&imbalance, view));
    if (imbalance.members.count == 0 || imbalance.whole.mean == 0)
        return NULL;
    const struct member *busiest = &imbalance.members.items[imbalance.whole.most_member];
    fprintf(view->out, "%s %s: ", text_of_count(imbalance.members.count).text,
            imbalance.by_rank ? "ranks" : "hosts");
    if (imbalance.by_rank)
        fprintf(view->out, "rank %u%s", busiest->rank, busiest->host ? " on " : "");
    text_print(view->out, busiest->host ?: "");
    fputs(" has the most ", view->out);
    text_print(view->out, view_event(view)->is_wall ? "wall time" : view_event(view)->name);
    fprintf(view->out, ", %.2f times the mean\n",
            (double)imbalance.whole.most / (double)imbalance.whole.mean);

    AUTO(buffer) struct buffer heading = {0};
    const char *kind = imbalance.by_rank ? "Rank" : "Host";
    int width = member_width(&imbalance);
    buffer_append_format(&heading, "%10s %-*s%10s%10s %-*s  ", "Least", width, kind, "Mean", "Most",
                         width, kind);
    size_t page = view->options.width ?: SIZE_MAX;
    size_t room = MAXIMUM(page, heading.size + NARROWEST_FUNCTION) - heading.size;
    buffer_append_text(&heading, "Functions that differ most");
    text_view_heading(view, buffer_text(&heading));
    TRY(write_spread(view, &imbalance, &imbalance.whole, room));
    for (size_t i = 0; i < MINIMUM(imbalance.functions.count, FUNCTIONS_SHOWN); i++)
        if (is_listed(&imbalance, &imbalance.functions.items[i]))
            TRY(write_spread(view, &imbalance, &imbalance.functions.items[i], room));
    fputs(after, view->out);
    return buffer_status(&heading);
}

static json_t *json_member(const struct member *member, uint64_t weight)
{
    return json_pack("{so so so}", "rank",
                     member->rank == NO_ID ? json_null() : json_integer(member->rank), "host",
                     json_text(member->host), "weight", json_count(weight));
}

static json_t *json_spread(const struct imbalance *imbalance, const struct spread *spread)
{
    const struct member *members = imbalance->members.items;
    return json_pack(
        "{so so so}", "least", json_member(&members[spread->least_member], spread->least), "mean",
        json_count(spread->mean), "most", json_member(&members[spread->most_member], spread->most));
}

static struct pevkit_error *add_function(const struct view *view, const struct imbalance *imbalance,
                                         const struct spread *spread, json_t *functions)
{
    const char *label;
    TRY(profile_function_label(view->profile, spread->function, &label));
    return json_push(functions,
                     json_pack("{so so so}", "function", json_text(label), "module",
                               json_text(view->profile->functions.items[spread->function].module),
                               "self", json_spread(imbalance, spread)));
}

struct pevkit_error *imbalance_json_add(const struct view *view, json_t *event)
{
    AUTO(imbalance) struct imbalance imbalance = {0};
    TRY(imbalance_build(&imbalance, view));
    if (imbalance.members.count == 0)
        return NULL;
    json_t *object = json_pack("{ss so s[] s[]}", "by", imbalance.by_rank ? "rank" : "host", "all",
                               json_spread(&imbalance, &imbalance.whole), "members", "functions");
    TRY_ALLOC(json_object_set_new(event, "imbalance", object) == 0);
    vector_for_each(member, &imbalance.members)
        TRY(json_push(json_object_get(object, "members"),
                      json_member(member, member->tally.weight)));
    vector_for_each(spread, &imbalance.functions)
        if (is_listed(&imbalance, spread))
            TRY(add_function(view, &imbalance, spread, json_object_get(object, "functions")));
    return NULL;
}
