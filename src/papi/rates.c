/* The rate calls: each gives what was counted since the calling thread's last one. */
#include "base/clock.h"
#include "papi/library.h"
#include <pevkit/count.h>

enum rate_kind {
    PER_SECOND,
    INSTRUCTIONS_PER_CYCLE,
    EVENTS_PER_CYCLE
};

struct interval {
    float real_seconds;
    float cpu_seconds;
    long long events;
    long long cycles;
    long long reference_cycles;
};

static __thread struct {
    enum rate_kind kind;
    int event;
    /* Places in the set, or -1. The event is first. */
    int cycles;
    int reference_cycles;
    uint64_t real_ns;
    uint64_t cpu_ns;
} current;

static int add_beside_event(int set, int code, int *place)
{
    if (code != current.event)
        CHECK(PAPI_add_event(set, code));
    *place = code == current.event ? 0 : PAPI_num_events(set) - 1;
    return PAPI_OK;
}

static int start_set(int *set, enum rate_kind kind, int event)
{
    current.kind = kind;
    current.event = event;
    current.cycles = current.reference_cycles = -1;
    CHECK(PAPI_create_eventset(set));
    CHECK(PAPI_add_event(*set, event));
    if (kind != PER_SECOND)
        CHECK(add_beside_event(*set, PAPI_TOT_CYC, &current.cycles));
    if (kind == EVENTS_PER_CYCLE && PAPI_query_event(PAPI_REF_CYC) == PAPI_OK)
        CHECK(add_beside_event(*set, PAPI_REF_CYC, &current.reference_cycles));
    current.real_ns = pevkit_real_ns();
    current.cpu_ns = pevkit_virtual_ns();
    return PAPI_start(*set);
}

static float seconds_since(uint64_t *earlier, uint64_t now)
{
    double elapsed = (double)(now - *earlier);
    *earlier = now;
    return (float)(elapsed / NS_PER_SECOND);
}

/* The first call, or one for another rate, starts the counters and gives zeros. */
static int measure(enum rate_kind kind, int event, struct interval *interval)
{
    struct thread *thread;
    CHECK(library_start());
    CHECK(thread_find(&thread));
    *interval = (struct interval){0};
    if (thread->rate_set == PAPI_NULL || current.kind != kind || current.event != event) {
        thread_drop_set(&thread->rate_set);
        thread_drop_set(&thread->region_set);
        REQUIRE(!thread->is_counting, PAPI_EINVAL);
        int status = start_set(&thread->rate_set, kind, event);
        if (status != PAPI_OK)
            thread_drop_set(&thread->rate_set);
        return status;
    }
    long long counts[3] = {0};
    CHECK(PAPI_accum(thread->rate_set, counts));
    *interval = (struct interval){
        .real_seconds = seconds_since(&current.real_ns, pevkit_real_ns()),
        .cpu_seconds = seconds_since(&current.cpu_ns, pevkit_virtual_ns()),
        .events = counts[0],
        .cycles = current.cycles < 0 ? 0 : counts[current.cycles],
        .reference_cycles = current.reference_cycles < 0 ? 0 : counts[current.reference_cycles],
    };
    return PAPI_OK;
}

static int give_rate(enum rate_kind kind, int event, float *real_seconds, float *cpu_seconds,
                     long long *events, float *rate, struct interval *interval)
{
    REQUIRE(real_seconds && cpu_seconds && events && rate, PAPI_EINVAL);
    CHECK(measure(kind, event, interval));
    *real_seconds = interval->real_seconds;
    *cpu_seconds = interval->cpu_seconds;
    *events = interval->events;
    float divisor = kind == PER_SECOND ? interval->cpu_seconds * 1e6F : (float)interval->cycles;
    *rate = divisor > 0 ? (float)interval->events / divisor : 0;
    return PAPI_OK;
}

int PAPI_flips_rate(int event, float *rtime, float *ptime, long long *flpins, float *mflips)
{
    REQUIRE(event == PAPI_FP_INS || event == PAPI_VEC_SP || event == PAPI_VEC_DP, PAPI_ENOEVNT);
    return give_rate(PER_SECOND, event, rtime, ptime, flpins, mflips, &(struct interval){0});
}

int PAPI_flops_rate(int event, float *rtime, float *ptime, long long *flpops, float *mflops)
{
    REQUIRE(event == PAPI_FP_OPS || event == PAPI_SP_OPS || event == PAPI_DP_OPS, PAPI_ENOEVNT);
    return give_rate(PER_SECOND, event, rtime, ptime, flpops, mflops, &(struct interval){0});
}

int PAPI_ipc(float *rtime, float *ptime, long long *ins, float *ipc)
{
    return give_rate(INSTRUCTIONS_PER_CYCLE, PAPI_TOT_INS, rtime, ptime, ins, ipc,
                     &(struct interval){0});
}

int PAPI_epc(int event, float *rtime, float *ptime, long long *ref, long long *core, long long *evt,
             float *epc)
{
    REQUIRE(ref && core, PAPI_EINVAL);
    struct interval interval = {0};
    CHECK(give_rate(EVENTS_PER_CYCLE, event ?: PAPI_TOT_INS, rtime, ptime, evt, epc, &interval));
    *ref = interval.reference_cycles;
    *core = interval.cycles;
    return PAPI_OK;
}

int PAPI_rate_stop(void)
{
    struct thread *thread;
    if (!PAPI_is_initialized())
        return PAPI_ENOEVNT;
    CHECK(thread_find(&thread));
    return thread_drop_set(&thread->rate_set);
}
