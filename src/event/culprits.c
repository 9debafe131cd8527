/* Finds the fields that the kernel objects to, by stripping the attr and putting each one back. */
#include "base/buffer.h"
#include "event/attr_fields.h"
#include "event/rule.h"
#include "event/trial.h"

struct event_place situation_trial_place(const struct situation *situation)
{
    if (situation->is_own)
        return situation->place;
    return (struct event_place){.pid = situation_is_cpu_wide(situation) ? -1 : 0,
                                .cpu = situation->place.cpu,
                                .group_fd = -1};
}

/* Says whether any field could be put back, since that may make room for another. */
static bool restore_harmless_fields(struct perf_event_attr *working,
                                    const struct perf_event_attr *asked, struct event_place place)
{
    bool restored = false;
    for (const struct attr_field *field = attr_fields; field->name; field++) {
        if (attr_field_get(working, field) == attr_field_get(asked, field))
            continue;
        struct perf_event_attr candidate = *working;
        attr_field_set(&candidate, field, attr_field_get(asked, field));
        if (trial_errno(candidate, place) == 0) {
            *working = candidate;
            restored = true;
        }
    }
    return restored;
}

void situation_find_culprits(struct situation *situation)
{
    const struct perf_event_attr *asked = situation->attr;
    struct event_place place = situation_trial_place(situation);
    place.group_fd = -1;
    if ((situation_is_probe(situation) && !situation->is_own) ||
        trial_errno(*asked, place) != situation->errnum)
        return;
    struct perf_event_attr working = *asked;
    for (const struct attr_field *field = attr_fields; field->name; field++)
        if (field->kind != FIELD_FIXED)
            attr_field_set(&working, field, 0);
    working.exclude_kernel = asked->exclude_kernel && !trial_may_measure(true);
    AUTO_CLOSE int stripped = trial_open(working, place);
    if (stripped < 0)
        return;
    /* Closing a tracepoint's last event is slow, but a breakpoint would hold a register. */
    if (asked->type == PERF_TYPE_BREAKPOINT)
        close_and_forget(&stripped);
    while (restore_harmless_fields(&working, asked, place)) {
    }
    AUTO(buffer) struct buffer names = {0};
    for (const struct attr_field *field = attr_fields; field->name; field++)
        if (attr_field_get(&working, field) != attr_field_get(asked, field))
            buffer_append_format(&names, "%s%s", names.size ? " and " : "", field->name);
    snprintf(situation->culprits, sizeof situation->culprits, "%s", buffer_text(&names));
}
