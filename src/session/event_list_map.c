/* Sizing and mapping a list's rings. */
#include "base/clock.h"
#include "base/text.h"
#include "record/layout.h"
#include "session/event_list.h"
#include "session/lift_crew.h"
#include "session/ring_budget.h"

enum {
    SMALLEST_DEFAULT_RING = 256 << 10,
    /* How long a ring should take to fill; larger ones cost start-up time and cache. */
    FILL_MS_WITH_THREAD = 30,
    FILL_MS_WITHOUT_THREAD = 200,
    PACED_EIGHTHS = 3, /* of a ring, that samples may fill between two rounds */
    /* With fewer, a storm of mapping records could outweigh the samples. */
    LEAST_PACED_BYTES_PER_SECOND = 32000000,
    SHORTEST_PACE_NS = 1000000, /* the timer runs while the target sleeps too */
    /* Guesses at what an attr does not say. */
    BUSY_HITS_PER_SECOND = 200000,
    HARDWARE_COUNTS_PER_SECOND = 2000000000,
    TYPICAL_FIELD_BYTES = 256,
};

static uint64_t sample_size(const struct perf_event_attr *attr)
{
    uint64_t varying = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR;
    uint64_t size = 8 * (1 + (uint64_t)__builtin_popcountll(attr->sample_type));
    size += TYPICAL_FIELD_BYTES * (uint64_t)__builtin_popcountll(attr->sample_type & varying);
    return size + (attr->sample_type & PERF_SAMPLE_STACK_USER ? attr->sample_stack_user : 0);
}

static uint64_t samples_per_second(const struct perf_event_attr *attr)
{
    if (event_is_dummy(attr))
        return attr->context_switch ? BUSY_HITS_PER_SECOND : 0;
    if (attr->freq)
        return attr->sample_freq;
    return MINIMUM(HARDWARE_COUNTS_PER_SECOND / attr->sample_period + 1, BUSY_HITS_PER_SECOND);
}

static size_t power_of_two_from(size_t size, uint64_t wanted, size_t largest)
{
    while (size < wanted && size < largest)
        size *= 2;
    return size;
}

static bool has_bursts_of_stacks(const struct pevkit_event_list *list)
{
    vector_for_each(event, &list->events)
        if (((*event)->info.attr->sample_type & PERF_SAMPLE_STACK_USER) &&
            (*event)->placed.scope == PLACE_ON_TARGET && event_comes_in_bursts(*event, 0))
            return true;
    return false;
}

static size_t default_ring_size(const struct pevkit_event_list *list)
{
    uint64_t bytes_per_second = 0;
    vector_for_each(event, &list->events)
        bytes_per_second +=
            sample_size((*event)->info.attr) * samples_per_second((*event)->info.attr);
    uint64_t fill_ms = list->drain_thread ? FILL_MS_WITH_THREAD : FILL_MS_WITHOUT_THREAD;
    size_t suited = power_of_two_from(SMALLEST_DEFAULT_RING, bytes_per_second * fill_ms / 1000,
                                      LARGEST_DEFAULT_RING);
    if (has_bursts_of_stacks(list))
        return ring_budget_for_bursts(list->session);
    size_t budget = ring_budget(list->session);
    return MINIMUM(suited, budget);
}

size_t event_list_ring_bytes(const struct pevkit_event_list *list)
{
    size_t largest = 0;
    vector_for_each(ring, &list->rings.list)
        largest = MAXIMUM(largest, ring->ring.size);
    return largest;
}

size_t event_list_largest_sample(const struct pevkit_event_list *list)
{
    uint64_t largest_sample = 0;
    vector_for_each(event, &list->events)
        largest_sample = MAXIMUM(largest_sample, sample_size((*event)->info.attr));
    return largest_sample;
}

static struct pevkit_error *connect_event(struct ring_set *rings, const struct placed_event *event)
{
    vector_for_each(descriptor, &event->descriptors) {
        struct cpu_ring *ring = &rings->list.items[ring_set_index(rings, descriptor->cpu)];
        struct pevkit_error *error = cpu_ring_connect(ring, descriptor->fd);
        if (error)
            return error_with_context(error, "'%s'", event->spec.name);
    }
    return NULL;
}

bool event_list_wants_every_wake_up(const struct pevkit_event_list *list)
{
    vector_for_each(event, &list->events)
        if (!(*event)->info.attr->watermark && (*event)->info.attr->wakeup_events)
            return true;
    return false;
}

/* The most that one CPU's samples can come to, or 0: only a clock never comes in a burst. */
static uint64_t steady_bytes_per_second(const struct pevkit_event_list *list)
{
    uint64_t total = 0;
    vector_for_each(event, &list->events) {
        const struct perf_event_attr *attr = (*event)->info.attr;
        if (attr->context_switch || !(attr_is_clock(attr) || event_is_dummy(attr)))
            return 0;
        if (attr_is_clock(attr))
            total += sample_size(attr) *
                     (attr->freq ? attr->sample_freq : NS_PER_SECOND / attr->sample_period + 1);
    }
    return total;
}

/* Where it can, one timer serves all rings. Each ring's own wake-up interrupts two CPUs. */
static struct drain_plan plan_draining(const struct pevkit_event_list *list, size_t ring_bytes)
{
    const struct target *target = session_target(list->session);
    bool has_side_rings = target->cpus.list.count < target->online_cpus.list.count;
    struct drain_plan plan = {.spill = list->spill, .crew_size = list->crew_size};
    uint64_t rate = steady_bytes_per_second(list);
    if (list->drain_thread && !event_list_wants_every_wake_up(list) && !has_side_rings &&
        rate >= LEAST_PACED_BYTES_PER_SECOND)
        plan.pace_ns = ring_bytes / 8 * PACED_EIGHTHS * NS_PER_SECOND / rate;
    if (plan.pace_ns < SHORTEST_PACE_NS)
        plan.pace_ns = 0;
    return plan;
}

static bool needs_crew(const struct pevkit_event_list *list)
{
    return list->drain_thread && !drain_thread_is_real_time(list->drain_thread) &&
           !event_list_wants_every_wake_up(list) && has_bursts_of_stacks(list);
}

static size_t watermark_for(const struct pevkit_event_list *list, size_t size, bool is_paced)
{
    if (list->crew_size)
        return spill_watermark(size, event_list_largest_sample(list));
    return is_paced ? size : size / 4;
}

static struct pevkit_error *map_rings(struct pevkit_event_list *list, size_t size)
{
    const struct target *target = session_target(list->session);
    bool is_paced = plan_draining(list, size).pace_ns != 0;
    vector_for_each(cpu, &target->online_cpus.list) {
        size_t own = cpu_list_contains(&target->cpus, *cpu) ? size : MINIMUM(size, SIDE_RING_BYTES);
        TRY(ring_set_add(&list->rings, *cpu, own, watermark_for(list, own, is_paced)));
    }
    vector_for_each(event, &list->events)
        TRY(connect_event(&list->rings, &(*event)->placed));
    TRY(connect_event(&list->rings, &list->stand_in));
    /* Without room for a spill, one thread does what it can. */
    if (list->crew_size)
        error_discard(spill_create(&list->rings, list->decoder, SPILL_BYTES, &list->spill));
    return collector_create(&list->rings, list->spill, list->decoder, &list->collector);
}

static struct pevkit_error *out_of_locked_memory(size_t size)
{
    struct pevkit_error *error = error_new(
        PEVKIT_ERROR_LIMIT, "cannot map a ring of %s for each CPU: too little memory may be locked",
        text_of_bytes(size).text);
    return error_with_remedy(error_with_errno(error, EPERM),
                             "Ask for smaller rings (-m), end this user's other recordings, or "
                             "raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb.");
}

/* The user's other recordings share the allowance, and only mmap knows what they have left. */
static struct pevkit_error *map_largest(struct pevkit_event_list *list, size_t largest,
                                        size_t smallest)
{
    size_t size = largest;
    for (struct pevkit_error *error; (error = map_rings(list, size)); size /= 2) {
        spill_destroy(TAKE(list->spill));
        ring_set_deinit(&list->rings);
        if (pevkit_error_errno(error) != EPERM)
            return error;
        pevkit_error_destroy(error);
        if (size <= smallest)
            return out_of_locked_memory(size);
    }
    list->rings_were_shrunk = size < largest;
    if (size == largest)
        return NULL;
    return notices_add(&list->notices, PEVKIT_NOTICE_REDUCED,
                       "using rings of %s, not %s, since locked memory ran out (ulimit -l)",
                       text_of_bytes(size).text, text_of_bytes(largest).text);
}

struct pevkit_error *pevkit_event_list_map(struct pevkit_event_list *list, size_t ring_bytes)
{
    if (!list->session || list->collector)
        return error_new(PEVKIT_ERROR_USAGE, "map an event list once, after opening it");
    if (ring_bytes > LARGEST_RING_BYTES)
        return error_new(PEVKIT_ERROR_LIMIT, "a ring may have at most %s",
                         text_of_bytes(LARGEST_RING_BYTES).text);
    size_t smallest =
        power_of_two_from(ring_page_size(), event_list_largest_sample(list), LARGEST_RING_BYTES);
    size_t size = ring_bytes ? power_of_two_from(ring_page_size(), ring_bytes, LARGEST_RING_BYTES)
                             : default_ring_size(list);
    if (ring_bytes && size < smallest)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "a ring of %s holds no whole sample",
                                           text_of_bytes(size).text),
                                 "Give it at least %s, or copy less of the stack.",
                                 text_of_bytes(smallest).text);
    list->crew_size = needs_crew(list) ? lift_crew_affordable_size() : 0;
    TRY(map_largest(list, MAXIMUM(size, smallest), ring_bytes ? size : smallest));
    if (list->drain_thread)
        drain_thread_begin(list->drain_thread, &list->rings, list->collector,
                           plan_draining(list, event_list_ring_bytes(list)));
    list->drain_is_due = true;
    return NULL;
}
