#include "capture/sampling_plan.h"

#include "base/text.h"
#include <inttypes.h>
#include <pevkit/capture.h>

/*
 * The kernel sets aside the whole copy in the ring, but fills only as much as the stack has. So a
 * large copy costs ring space and not time, and is taken whenever there is space to spare.
 */
enum {
    SMALLEST_COPY = 8 * 1024,
    GENEROUS_RING_MS = 30,
    SHORTEST_RING_MS = 8,
    FEWEST_SAMPLES_IN_RING = 8,
    SAMPLES_IN_A_BURST = 512,
};

static uint64_t highest_frequency(size_t ring_bytes, size_t stack_bytes, uint64_t ring_ms)
{
    return ring_bytes * 1000 / (stack_bytes * ring_ms);
}

static bool fits(size_t ring_bytes, size_t stack_bytes, uint64_t frequency, uint64_t ring_ms)
{
    return ring_bytes / stack_bytes >= FEWEST_SAMPLES_IN_RING &&
           frequency <= highest_frequency(ring_bytes, stack_bytes, ring_ms);
}

static size_t choose_copy(size_t ring_bytes, uint64_t frequency)
{
    if (fits(ring_bytes, GENEROUS_COPY, frequency, GENEROUS_RING_MS))
        return GENEROUS_COPY;
    size_t copy = USUAL_COPY;
    while (copy > SMALLEST_COPY && !fits(ring_bytes, copy, frequency, SHORTEST_RING_MS))
        copy /= 2;
    return copy;
}

/* A cut stack still counts its hit, and a lost sample tells nothing. */
static size_t choose_copy_for_bursts(size_t ring_bytes)
{
    size_t copy = ring_bytes / SAMPLES_IN_A_BURST;
    return copy >= GENEROUS_COPY ? GENEROUS_COPY : MAXIMUM(copy, SMALLEST_COPY);
}

struct pevkit_error *sampling_plan_fit(struct sampling_plan *plan, size_t ring_bytes,
                                       size_t event_count, struct pevkit_notices *notices)
{
    size_t share = ring_bytes / event_count;
    if (!plan->stack_bytes) {
        plan->stack_bytes =
            plan->in_bursts
                ? choose_copy_for_bursts(ring_bytes)
                : choose_copy(share, plan->frequency ? plan->frequency : PEVKIT_DEFAULT_FREQUENCY);
        if (plan->stack_bytes < USUAL_COPY)
            TRY(notices_add(notices, PEVKIT_NOTICE_REDUCED,
                            "copying only %zu KB of each stack, to fit a ring of %s at this rate; "
                            "%s, or a larger -m and ulimit -l, would allow more",
                            plan->stack_bytes / 1024, text_of_bytes(ring_bytes).text,
                            plan->in_bursts ? "--call-graph dwarf,SIZE" : "a lower -F"));
    }
    if (ring_bytes < 2 * plan->stack_bytes)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "a ring of %s is too small for stack copies of %s",
                      text_of_bytes(ring_bytes).text, text_of_bytes(plan->stack_bytes).text),
            "Raise -m, or use --call-graph fp or a smaller dwarf,SIZE.");
    if (plan->frequency)
        return NULL;
    uint64_t highest = highest_frequency(share, plan->stack_bytes, SHORTEST_RING_MS);
    plan->frequency = MINIMUM(MAXIMUM(highest, 1), PEVKIT_DEFAULT_FREQUENCY);
    if (plan->frequency == PEVKIT_DEFAULT_FREQUENCY)
        return NULL;
    return notices_add(notices, PEVKIT_NOTICE_REDUCED,
                       "sampling at only %" PRIu64 " Hz, to fit a ring of %s", plan->frequency,
                       text_of_bytes(ring_bytes).text);
}
