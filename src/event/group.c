/* {A,B}. A group cannot span PMUs, so a hybrid CPU gets one for each type of core. */
#include "base/text.h"
#include "event/sources.h"

/* The specs of one name. */
struct shares {
    const struct event_spec *items;
    size_t count;
};

static struct shares shares_at(const struct event_specs *specs, size_t index)
{
    struct shares shares = {&specs->list.items[index], 1};
    while (index + shares.count < specs->list.count && shares.items[shares.count].summed_distance)
        shares.count++;
    return shares;
}

static const struct event_spec *share_for(struct shares shares, const struct event_spec *column)
{
    if (column->one_core_type && !shares.items->cpus)
        return shares.items;
    for (size_t i = 0; i < shares.count; i++) {
        const struct event_spec *share = &shares.items[i];
        if (column->one_core_type ? share->one_core_type && text_equal(share->cpus, column->cpus)
                                  : share->attr.type == column->attr.type)
            return share;
    }
    return NULL;
}

/* The PMUs that each get a group: those of the bound member that has the fewest. */
static struct shares choose_columns(const struct event_specs *specs, size_t first)
{
    struct shares columns = {0};
    for (size_t i = first; i < specs->list.count;) {
        struct shares shares = shares_at(specs, i);
        if ((shares.count > 1 || shares.items->one_core_type) &&
            (!columns.count || shares.count < columns.count))
            columns = shares;
        i += shares.count;
    }
    return columns;
}

static struct pevkit_error *add_column(const struct event_specs *specs, size_t first,
                                       const struct event_spec *column, struct event_specs *groups)
{
    size_t leader = groups->list.count;
    for (size_t i = first; i < specs->list.count; i += shares_at(specs, i).count) {
        const struct event_spec *share = share_for(shares_at(specs, i), column);
        if (!share)
            return error_new(PEVKIT_ERROR_USAGE,
                             "'%s' and '%s' are on different PMUs, so they cannot share a group",
                             column->name, specs->list.items[i].name);
        AUTO(event_spec) struct event_spec copy = {0};
        TRY(event_spec_copy(&copy, share));
        copy.group_member = groups->list.count > leader;
        copy.summed_distance = leader;
        copy.one_core_type = column->one_core_type;
        if (!copy.cpus && column->cpus)
            TRY_ALLOC(copy.cpus = strdup(column->cpus));
        TRY(event_specs_take(groups, &copy));
    }
    return NULL;
}

struct pevkit_error *group_arrange(const struct scanner *scanner, const char *start,
                                   struct event_specs *specs, size_t first)
{
    struct shares columns = choose_columns(specs, first);
    if (!columns.count) {
        for (size_t i = first + 1; i < specs->list.count; i++)
            specs->list.items[i].group_member = true;
        return NULL;
    }
    AUTO(event_specs) struct event_specs groups = {0};
    for (size_t i = 0; i < columns.count; i++) {
        struct pevkit_error *error = add_column(specs, first, &columns.items[i], &groups);
        if (error)
            return scanner_point(scanner, start, error);
    }
    while (specs->list.count > first)
        event_spec_deinit(&specs->list.items[--specs->list.count]);
    vector_for_each(spec, &groups.list)
        TRY(event_specs_take(specs, spec));
    return NULL;
}
