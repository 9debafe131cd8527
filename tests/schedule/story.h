/* Tells the state machine made-up records, for what no kernel does on demand. */
#pragma once

#include "base/vector.h"
#include "schedule/schedule.h"
#include "support/test.h"

#define FIELD(name, offset, size) "\tfield:" name ";\toffset:" #offset ";\tsize:" #size ";\n"
#define TASK_FIELDS FIELD("char comm[16]", 8, 16) FIELD("pid_t pid", 24, 4)

/* As a 32-bit kernel before 4.14 has them. */
enum story_state {
    QUEUED = 0,
    ASLEEP = 1,
    ON_DISK = 2,
    DEAD = 64,
    PREEMPTED = 2048,
};

enum story_event {
    SWITCH,
    WAKING,
    WAKEUP_NEW,
    MIGRATE,
    STORY_EVENT_COUNT
};

struct story_raw {
    uint32_t type_and_flags, current;
    char name[16];
    uint32_t id, state_or_cpu;
    char next_name[16];
    uint32_t next_id;
};

struct story_interval {
    struct schedule_interval interval;
    const struct schedule_thread *holder;
    uint64_t holder_ns, idle_ns;
};

struct story {
    struct schedule *schedule;
    struct perf_event_attr attr;
    struct pevkit_event_info events[STORY_EVENT_COUNT];
    uint32_t id_offset; /* from the root namespace's ids to the recorder's */
    VECTOR(struct story_interval) told;
};

static struct pevkit_error *story_keep(void *context, const struct schedule_interval *interval)
{
    struct story *story = context;
    struct story_interval kept = {*interval};
    if (interval->state == SCHEDULE_RUNNABLE) {
        struct cpu_holders holders = schedule_find_holders(story->schedule, interval);
        kept.holder = holders.count ? holders.threads[0].thread : NULL;
        kept.holder_ns = holders.count ? holders.threads[0].held_ns : 0;
        kept.idle_ns = holders.idle_ns;
    }
    return vector_push(&story->told, kept);
}

static void story_destroy(void *resource)
{
    struct story *story = resource;
    schedule_destroy(story->schedule);
    vector_deinit(&story->told);
    free(story);
}

static struct story *story_begin(bool switch_records)
{
    /* clang-format off */
    static const char *const formats[] = {
        "name: sched_switch\n" FIELD("char prev_comm[16]", 8, 16) FIELD("pid_t prev_pid", 24, 4)
        FIELD("long prev_state", 28, 4) FIELD("char next_comm[16]", 32, 16)
        FIELD("pid_t next_pid", 48, 4) "print fmt: { 1, \"S\"} , { 2, \"D\" }, { 64, \"x\" }",
        "name: sched_waking\n" TASK_FIELDS,
        "name: sched_wakeup_new\n" TASK_FIELDS,
        "name: sched_migrate_task\n" TASK_FIELDS FIELD("int orig_cpu", 28, 4),
    };
    /* clang-format on */
    struct story *story = until_test_ends(calloc(1, sizeof *story), story_destroy);
    story->attr = (struct perf_event_attr){.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_TID |
                                                          PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
                                           .context_switch = switch_records,
                                           .inherit = 1};
    assert_ok(schedule_create(story_keep, story, &story->schedule));
    for (size_t i = 0; i < STORY_EVENT_COUNT; i++) {
        story->events[i] = (struct pevkit_event_info){
            .attr = &story->attr, .index = i, .tracepoint_format = formats[i]};
        assert_ok(schedule_add_event(story->schedule, &story->events[i]));
    }
    return story;
}

static void story_add(struct story *story, uint64_t time, uint32_t cpu, uint32_t id,
                      struct pevkit_record record)
{
    record.time = time;
    record.cpu = cpu;
    record.tid = id ? id + story->id_offset : 0;
    record.pid = record.pid ?: record.tid;
    record.event = record.event ?: story->events;
    assert_ok(schedule_add(story->schedule, &record));
}

static void story_trace(struct story *story, uint64_t time, uint32_t cpu, enum story_event event,
                        struct story_raw raw)
{
    story_add(story, time, cpu, raw.current,
              (struct pevkit_record){.type = PERF_RECORD_SAMPLE,
                                     .event = &story->events[event],
                                     .sample = {.raw = &raw, .raw_size = sizeof raw}});
}

static void story_switch(struct story *story, uint64_t time, uint32_t cpu, uint32_t from,
                         enum story_state left_in, uint32_t to)
{
    story_trace(
        story, time, cpu, SWITCH,
        (struct story_raw){.current = from, .id = from, .state_or_cpu = left_in, .next_id = to});
}

static void story_wake(struct story *story, uint64_t time, uint32_t cpu, uint32_t waker,
                       uint32_t woken)
{
    story_trace(story, time, cpu, WAKING, (struct story_raw){.current = waker, .id = woken});
}

/* Such as "R10-20 b20-30": Running, queued, blocked and ? for unknown; | between two threads. */
static const char *story_of(const struct story *story, uint32_t id)
{
    const char *text = "";
    const struct schedule_thread *thread = NULL;
    vector_for_each(told, &story->told) {
        const struct schedule_interval *interval = &told->interval;
        if (interval->thread->kernel_id != id && interval->thread->tid != id + story->id_offset)
            continue;
        text = format("%s%s%c%llu-%llu", text,
                      !thread                      ? ""
                      : thread == interval->thread ? " "
                                                   : " | ",
                      "?Rqb"[interval->state], (unsigned long long)interval -> start,
                      (unsigned long long)interval -> end);
        thread = interval->thread;
    }
    return text;
}
