#include "base/clock.h"
#include "base/descriptor_limit.h"
#include "capture/sampling_events.h"
#include "capture/sampling_plan.h"
#include "capture/source.h"
#include "capture/traced_sampler.h"
#include "event/open.h"
#include "kernel/identity.h"
#include "profile/wall_events.h"
#include "session/target.h"
#include "unwind/unwinder.h"
#include <poll.h>

enum {
    WAIT_MS = 5,
    LARGEST_STOP_COST_NS = 10000,
    HIGHEST_FREQUENCY = 5000
};

struct traced_source {
    struct source base;
    struct record_queue queue;
    struct traced_sampler sampler;
    struct tracer *tracer;
};

static struct pevkit_error *enable(struct source *base)
{
    (void)base;
    return NULL;
}

static struct pevkit_error *drain(struct source *base, struct recorder *recorder)
{
    struct traced_source *source = (void *)base;
    return record_queue_empty(&source->queue, recorder);
}

static struct pevkit_error *turn(struct source *base, struct recorder *recorder)
{
    struct traced_source *source = (void *)base;
    poll(&(struct pollfd){.fd = pevkit_session_fd(base->session), .events = POLLIN}, 1, WAIT_MS);
    TRY(drain(base, recorder));
    return tracer_has_ended(source->tracer) ? tracer_stop(source->tracer) : NULL;
}

static struct pevkit_error *disable(struct source *base)
{
    struct traced_source *source = (void *)base;
    return tracer_stop(source->tracer);
}

static void deinit(struct source *base)
{
    struct traced_source *source = (void *)base;
    tracer_destroy(source->tracer);
    traced_sampler_deinit(&source->sampler);
    record_queue_deinit(&source->queue);
}

static struct pevkit_error *choose_period(const struct pevkit_capture_options *options,
                                          struct pevkit_notices *notices, uint64_t *period_ns)
{
    const uint64_t shortest = NS_PER_SECOND / HIGHEST_FREQUENCY;
    *period_ns =
        options->period ?: NS_PER_SECOND / (options->frequency ?: PEVKIT_DEFAULT_FREQUENCY);
    if (*period_ns >= shortest)
        return NULL;
    *period_ns = shortest;
    return notices_add(notices, PEVKIT_NOTICE_REDUCED,
                       "sampling at %d Hz, the most that ptrace keeps up with", HIGHEST_FREQUENCY);
}

static struct pevkit_error *make_events(struct traced_source *source)
{
    static const char *const names[] = {"cpu-clock", RUNNABLE_TIME_EVENT, BLOCKED_TIME_EVENT,
                                        STOPPED_TIME_EVENT};
    struct traced_sampler *sampler = &source->sampler;
    uint64_t registers = sampler->stack_bytes ? unwind_register_mask(HOST_ARCHITECTURE) : 0;
    for (size_t kind = 0; kind < (sampler->wall ? TIME_KIND_COUNT : 1); kind++) {
        struct made_event *event = &sampler->events[kind];
        bool is_clock = kind == TIME_RUNNING;
        made_event_init(event, names[kind], kind,
                        is_clock ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_CONTEXT_SWITCHES,
                        registers);
        event->attr.sample_period = sampler->period_ns;
        event->attr.mmap = event->attr.mmap2 = is_clock;
        event->attr.comm = event->attr.comm_exec = event->attr.task = is_clock;
        TRY(vector_push(&source->base.events, event->info));
        TRY(record_decoder_add_event(source->queue.decoder, &event->info));
    }
    return NULL;
}

struct pevkit_error *traced_source_open(struct pevkit_session *session,
                                        const struct pevkit_capture_options *options,
                                        struct pevkit_notices *notices, struct source **opened)
{
    static const struct source_methods methods = {enable, turn, disable, drain, deinit};
    struct traced_source *source = calloc(1, sizeof *source);
    TRY_ALLOC(source);
    source->base = (struct source){.methods = &methods, .session = session, .notices = notices};
    *opened = &source->base;
    TRY(record_queue_init(&source->queue));
    struct traced_sampler *sampler = &source->sampler;
    sampler->describer = (struct task_describer){&source->queue, &sampler->events[TIME_RUNNING]};
    sampler->start_ns = clock_now_ns() + options->delay_ns;
    sampler->stack_bytes = sampling_own_copy_size(options);
    sampler->stop_cost_ns = LARGEST_STOP_COST_NS;
    sampler->wall = options->wall;
    TRY(choose_period(options, notices, &sampler->period_ns));
    TRY(make_events(source));
    /* Each thread takes a descriptor. */
    descriptor_limit_raise();
    struct tracer_client client = {.handle = traced_sampler_handle,
                                   .context = sampler,
                                   .follow_new = session_target(session)->inherit,
                                   .tick_ns = sampler->period_ns};
    return tracer_start(session, &client, &source->tracer);
}
