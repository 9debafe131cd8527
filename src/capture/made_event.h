/* Events whose records pevkit makes itself, in the kernel's layout. */
#pragma once

#include <pevkit/record.h>

/* It must stay where it was initialized. */
struct made_event {
    struct pevkit_event_info info;
    struct perf_event_attr attr;
    uint64_t id;
};

/*
 * `config` is the software event that it passes for. With a `register_mask`, its samples bring
 * those registers and a copy of the stack.
 */
void made_event_init(struct made_event *event, const char *name, size_t index, uint64_t config,
                     uint64_t register_mask);

/* A sample of the event, in user mode and still without a stack. */
struct pevkit_record made_event_sample(const struct made_event *event, uint32_t pid, uint32_t tid,
                                       uint64_t time);
