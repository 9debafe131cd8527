#include "capture/sampling_events.h"

#include "base/clock.h"
#include "base/descriptor_limit.h"
#include "capture/sampling_plan.h"
#include "kernel/identity.h"
#include "kernel/sysctl.h"
#include "record/layout.h"
#include "session/event_list.h"
#include "session/ring_budget.h"
#include "unwind/unwinder.h"

void sampling_events_deinit(struct sampling_events *events)
{
    pevkit_event_list_destroy(events->list);
    *events = (struct sampling_events){0};
}

static struct perf_event_attr *attr_at(const struct sampling_events *events, size_t index)
{
    return pevkit_event_attr(pevkit_event_list_get(events->list, index));
}

/* The rate to plan for; 0 leaves the choice to the plan. */
static uint64_t wanted_frequency(const struct sampling_events *events,
                                 const struct pevkit_capture_options *options)
{
    if (options->period)
        return attr_is_clock(attr_at(events, 0)) ? NS_PER_SECOND / options->period + 1
                                                 : PEVKIT_DEFAULT_FREQUENCY;
    if (!options->frequency)
        return 0;
    uint64_t highest = (uint64_t)sysctl_number("kernel/perf_event_max_sample_rate", 100000);
    return MINIMUM(options->frequency, highest);
}

void sampling_ask_for_stacks(struct perf_event_attr *attr,
                             const struct pevkit_capture_options *options, size_t stack_bytes)
{
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
    if (options->stacks != PEVKIT_STACKS_NONE)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (options->stacks != PEVKIT_STACKS_UNWOUND)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = unwind_register_mask(HOST_ARCHITECTURE);
    attr->sample_stack_user = (uint32_t)ALIGN_UP(stack_bytes, 8);
    /* The kernel's walk continues a stack past our copy, but perf would show it beside its own. */
    attr->exclude_callchain_user = options->raw_stacks;
}

size_t sampling_own_copy_size(const struct pevkit_capture_options *options)
{
    if (options->stacks == PEVKIT_STACKS_NONE || !unwind_register_mask(HOST_ARCHITECTURE))
        return 0;
    size_t usual = options->raw_stacks ? USUAL_COPY : GENEROUS_COPY;
    return options->stack_bytes ? MINIMUM(options->stack_bytes, GENEROUS_COPY) : usual;
}

/* The clock brings the switches too. The wake-ups after it need no stacks. */
static void ask_for_switches(struct sampling_events *events)
{
    for (size_t i = 0; i < events->sampled_count; i++)
        attr_at(events, i)->sample_type |= PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    for (; events->sampled_count > 1; events->sampled_count--) {
        struct pevkit_event *event = pevkit_event_list_get(events->list, events->sampled_count - 1);
        pevkit_event_attr(event)->sample_period = 1;
        pevkit_event_set_flags(event, PEVKIT_EVENT_SYSTEM_WIDE);
    }
    attr_at(events, 0)->context_switch = 1;
}

/* Names and mappings are needed from the start, even when samples are not. */
static struct pevkit_error *hold_back_until_delay(struct sampling_events *events)
{
    for (size_t i = 0; i < events->sampled_count; i++)
        pevkit_event_set_flags(pevkit_event_list_get(events->list, i), PEVKIT_EVENT_MANUAL);
    struct pevkit_event *carrier;
    TRY(pevkit_event_list_add(events->list, "dummy:u", &carrier));
    pevkit_event_set_flags(carrier, PEVKIT_EVENT_CARRIER);
    return NULL;
}

/* Chooses the rate and the copy for rings of at most `ring_limit`. */
static struct pevkit_error *make_plan(const struct sampling_events *events,
                                      const struct pevkit_session *session,
                                      const struct pevkit_capture_options *options,
                                      size_t ring_limit, struct sampling_plan *plan,
                                      struct pevkit_notices *reductions)
{
    *plan = (struct sampling_plan){.frequency = wanted_frequency(events, options),
                                   .stack_bytes = options->stack_bytes};
    if (options->stacks != PEVKIT_STACKS_UNWOUND)
        return NULL;
    for (size_t i = 0; i < events->sampled_count; i++)
        plan->in_bursts |=
            event_comes_in_bursts(pevkit_event_list_get(events->list, i), options->period);
    size_t budget = (plan->in_bursts ? ring_budget_for_bursts : ring_budget)(session);
    return sampling_plan_fit(plan, options->ring_bytes ?: MINIMUM(budget, ring_limit),
                             events->sampled_count, reductions);
}

static struct pevkit_error *open_within(struct sampling_events *events,
                                        struct pevkit_session *session,
                                        const struct pevkit_capture_options *options,
                                        size_t ring_limit, struct pevkit_notices *reductions)
{
    TRY(pevkit_event_list_create(&events->list));
    for (size_t i = 0; i < options->event_count; i++)
        TRY(pevkit_event_list_add(events->list, options->events[i], NULL));
    while (pevkit_event_list_get(events->list, events->sampled_count))
        events->sampled_count++;
    if (options->wall)
        ask_for_switches(events);

    struct sampling_plan plan;
    TRY(make_plan(events, session, options, ring_limit, &plan, reductions));
    for (size_t i = 0; i < events->sampled_count; i++)
        sampling_ask_for_stacks(attr_at(events, i), options, plan.stack_bytes);
    if (options->delay_ns)
        TRY(hold_back_until_delay(events));
    /* perf 6.1 reads unwind tables through the carrier's records of data mappings. */
    attr_at(events, options->delay_ns ? events->sampled_count : 0)->mmap_data = options->raw_stacks;

    bool rate_given =
        options->period || (options->frequency && options->frequency != PEVKIT_HIGHEST_FREQUENCY);
    struct pevkit_open_options open_options = {
        .size = sizeof open_options,
        .frequency = rate_given ? options->frequency : plan.frequency,
        .period = options->period,
        .enable_on_exec = true,
        .drain_in_background = true,
    };
    return pevkit_event_list_open(events->list, session, &open_options);
}

/* The user's other recordings share the locked memory, and only mapping tells what they left. */
static struct pevkit_error *open_named(struct sampling_events *events,
                                       struct pevkit_session *session,
                                       const struct pevkit_capture_options *options,
                                       struct pevkit_notices *notices)
{
    AUTO(pevkit_notices) struct pevkit_notices reductions = {0};
    TRY(open_within(events, session, options, SIZE_MAX, &reductions));
    TRY(pevkit_event_list_map(events->list, options->ring_bytes));
    if (events->list->rings_were_shrunk && options->stacks == PEVKIT_STACKS_UNWOUND) {
        size_t ring_bytes = event_list_ring_bytes(events->list);
        sampling_events_deinit(events);
        pevkit_notices_deinit(&reductions);
        TRY(open_within(events, session, options, ring_bytes, &reductions));
        TRY(pevkit_event_list_map(events->list, 0));
    }
    TRY(descriptor_limit_check_room());
    TRY(notices_add_all(notices, pevkit_event_list_notices(events->list)));
    return notices_add_all(notices, &reductions);
}

static struct pevkit_error *open_default(struct sampling_events *events,
                                         struct pevkit_session *session,
                                         struct pevkit_capture_options options,
                                         struct pevkit_notices *notices)
{
    options.events = (const char *const[]){"cycles"};
    options.event_count = 1;
    struct pevkit_error *error = open_named(events, session, &options, notices);
    if (!error || pevkit_error_kind(error) != PEVKIT_ERROR_UNSUPPORTED)
        return error;
    pevkit_error_destroy(error);
    sampling_events_deinit(events);
    TRY(notices_add(notices, PEVKIT_NOTICE_OTHER_EVENT,
                    "sampling cpu-clock, since this machine cannot sample cycles"));
    options.events = (const char *const[]){"cpu-clock"};
    return open_named(events, session, &options, notices);
}

struct pevkit_error *sampling_events_open(struct sampling_events *events,
                                          struct pevkit_session *session,
                                          const struct pevkit_capture_options *options,
                                          struct pevkit_notices *notices)
{
    return options->event_count ? open_named(events, session, options, notices)
                                : open_default(events, session, *options, notices);
}
