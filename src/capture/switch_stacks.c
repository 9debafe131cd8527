#include "capture/switch_stacks.h"

#include "base/clock.h"
#include "capture/sampling_events.h"
#include "capture/sampling_plan.h"
#include "session/ring_budget.h"

enum {
    STACK_INTERVAL_NS = 250000, /* on average */
    USUAL_RING_BYTES = 4 << 20,
};

#define MOST_SAVED_UP_NS (500 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (200 * NS_PER_MS)

struct pevkit_error *switch_stacks_open(struct switch_stacks *stacks,
                                        struct pevkit_session *session,
                                        const struct pevkit_capture_options *options)
{
    TRY(pevkit_event_list_create(&stacks->list));
    TRY(pevkit_event_list_add(stacks->list, "sched:sched_switch", &stacks->event));
    sampling_ask_for_stacks(pevkit_event_attr(stacks->event), options,
                            options->stack_bytes ?: USUAL_COPY);
    /* The capture's other list has the names and mappings, so this carrier stays off. */
    struct pevkit_event *carrier;
    TRY(pevkit_event_list_add(stacks->list, "dummy:u", &carrier));
    pevkit_event_set_flags(carrier, PEVKIT_EVENT_CARRIER | PEVKIT_EVENT_MANUAL);
    struct pevkit_open_options open_options = {.size = sizeof open_options, .enable_on_exec = true};
    TRY(pevkit_event_list_open(stacks->list, session, &open_options));
    size_t half_of_budget = ring_budget(session) / 2;
    return pevkit_event_list_map(stacks->list, MINIMUM(half_of_budget, USUAL_RING_BYTES));
}

void switch_stacks_deinit(struct switch_stacks *stacks)
{
    pevkit_event_list_destroy(stacks->list);
    *stacks = (struct switch_stacks){0};
}

struct pevkit_error *switch_stacks_next(struct switch_stacks *stacks,
                                        const struct pevkit_record **record)
{
    for (;;) {
        TRY(pevkit_event_list_next(stacks->list, record));
        if (!*record)
            return NULL;
        if ((*record)->type == PERF_RECORD_SAMPLE) {
            stacks->paid_until += STACK_INTERVAL_NS;
            return NULL;
        }
        /* A stack that found no room still cost the program about a quarter as much. */
        if ((*record)->type == PERF_RECORD_LOST)
            stacks->paid_until += (*record)->lost.count * STACK_INTERVAL_NS / 4;
    }
}

struct pevkit_error *switch_stacks_ration(struct switch_stacks *stacks, uint64_t now)
{
    stacks->paid_until = MAXIMUM(stacks->paid_until, now - MOST_SAVED_UP_NS);
    stacks->paid_until = MINIMUM(stacks->paid_until, now + LONGEST_PAUSE_NS);
    bool pause = stacks->paid_until + (stacks->is_paused ? SHORTEST_PAUSE_NS : 0) > now;
    if (pause == stacks->is_paused)
        return NULL;
    stacks->is_paused = pause;
    return pause ? pevkit_event_disable(stacks->event) : pevkit_event_enable(stacks->event);
}
