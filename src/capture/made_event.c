#include "capture/made_event.h"

#include "capture/sampling_plan.h"
#include "session/ring_set.h"

/* The kernel counts its own from 1. */
#define FIRST_MADE_ID (UINT64_C(1) << 62)

void made_event_init(struct made_event *event, const char *name, size_t index, uint64_t config,
                     uint64_t register_mask)
{
    event->id = FIRST_MADE_ID + index;
    event->info = (struct pevkit_event_info){
        .name = name, .attr = &event->attr, .index = index, .ids = &event->id, .id_count = 1};
    event->attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event->attr,
        .config = config,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
        .read_format = PERF_FORMAT_ID,
        .exclude_kernel = 1,
        .sample_id_all = 1,
    };
    ring_set_use_clock(&event->attr);
    if (!register_mask)
        return;
    event->attr.sample_type |=
        PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event->attr.sample_regs_user = register_mask;
    event->attr.sample_stack_user = LARGEST_STACK_COPY;
    event->attr.exclude_callchain_user = 1;
}

struct pevkit_record made_event_sample(const struct made_event *event, uint32_t pid, uint32_t tid,
                                       uint64_t time)
{
    return (struct pevkit_record){.type = PERF_RECORD_SAMPLE,
                                  .misc = PERF_RECORD_MISC_USER,
                                  .event = &event->info,
                                  .id = event->id,
                                  .time = time,
                                  .pid = pid,
                                  .tid = tid,
                                  .cpu = PEVKIT_UNKNOWN_ID,
                                  .sample.period = 1};
}
