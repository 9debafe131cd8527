/* Events with different scopes and lifetimes in one of the library's lists, merged by time. */
#include "base/hash_map.h"
#include "check/kit.h"
#include <pevkit.h>
#include <sys/prctl.h>

enum {
    RATE = 4000,
    STEPS = 4
};

static const char *const step_names[] = {"", "step 1", "step 2", "step 3", "step 4"};

struct story {
    struct pevkit_event_list *list;
    struct pevkit_event *clock;
    struct pevkit_event *cycles;
    struct pevkit_event *switches;
    struct pevkit_event *carrier;
    uint64_t start_time;
    size_t step;
    uint64_t cycles_at_step[STEPS + 1];
    uint64_t own_switches;
    size_t breaks;
    bool hides_tasks;
    struct hash_map running_by_cpu;
    struct hash_map seen_leaving; /* by tid */
};

static void open_list(struct story *story, const char *cycles_name)
{
    struct pevkit_session *session;
    expect_ok(pevkit_session_create(NULL, &session));
    expect_ok(pevkit_event_list_create(&story->list));
    struct pevkit_event_list *list = story->list;
    expect_ok(pevkit_event_list_add(list, "cpu-clock:u", &story->clock));
    expect_ok(pevkit_event_list_add(list, cycles_name, &story->cycles));
    expect_ok(pevkit_event_list_add(list, "sched:sched_switch", &story->switches));
    expect_ok(pevkit_event_list_add(list, "dummy:u", &story->carrier));
    pevkit_event_set_flags(story->switches, PEVKIT_EVENT_SYSTEM_WIDE | PEVKIT_EVENT_IMMEDIATE);
    pevkit_event_set_flags(story->carrier, PEVKIT_EVENT_CARRIER);
    pevkit_event_attr(story->carrier)->sample_period = 1;
    expect_ok(pevkit_event_list_move(list, story->cycles, 0));

    /* A busy machine can switch more often than a ring holds. */
    struct pevkit_open_options options = {
        .size = sizeof options, .frequency = RATE, .drain_in_background = true};
    expect_ok(pevkit_event_list_open(list, session, &options));
    expect_ok(pevkit_event_list_map(list, 0));
    expect_equal("the place of the cycles event", pevkit_event_info(story->cycles)->index, 0);
    const struct perf_event_attr *first = pevkit_event_attr(story->cycles);
    expect_equal("whether it carries names or mappings", first->comm || first->mmap, false);
}

static void spin_and_sleep(void)
{
    spin_ns(50 * NS_PER_MS);
    usleep(50000);
}

static void act_out(struct story *story)
{
    story->start_time = clock_now_ns();
    expect_ok(pevkit_event_list_enable(story->list));
    expect_ok(pevkit_event_disable(story->clock));
    spin_and_sleep();
    prctl(PR_SET_NAME, step_names[1]);
    expect_ok(pevkit_event_disable(story->cycles));
    prctl(PR_SET_NAME, step_names[2]);
    spin_and_sleep();
    prctl(PR_SET_NAME, step_names[3]);
    expect_ok(pevkit_event_enable(story->cycles));
    prctl(PR_SET_NAME, step_names[4]);
    spin_and_sleep();
    expect_ok(pevkit_event_list_disable(story->list));
}

static uint32_t raw_field(const struct pevkit_record *record, const char *name)
{
    struct cursor fields = cursor_over(record->sample.raw, record->sample.raw_size);
    cursor_take(&fields, tracepoint_field_offset(record->event->tracepoint_format, name));
    return cursor_u32(&fields);
}

/*
 * Some sandboxes' kernels write no sample at all while one of their own tasks runs. So a task that
 * has yet to be seen leaving may break a CPU's chain. Tasks also pass in and out of such a sandbox,
 * so if the kernel shows that it hides some, only this thread is judged.
 */
static void follow_switch(struct story *story, const struct pevkit_record *record)
{
    const struct hash_entry *running = hash_map_find(&story->running_by_cpu, record->cpu);
    uint32_t leaving = raw_field(record, " prev_pid;");
    if (running && running->value == (uint64_t)gettid())
        expect_equal("the next task to leave a CPU", leaving, running->value);
    if (running && running->value != leaving) {
        story->breaks++;
        story->hides_tasks |= !hash_map_find(&story->seen_leaving, running->value);
    }
    expect_ok(hash_map_put(&story->seen_leaving, leaving, 1));
    expect_ok(hash_map_put(&story->running_by_cpu, record->cpu, raw_field(record, " next_pid;")));
    story->own_switches += leaving == (uint32_t)gettid();
}

static void follow_rename(struct story *story, const struct pevkit_record *record)
{
    expect_between("renames", ++story->step, 1, STEPS);
    expect_text("the next name", record->comm.name, step_names[story->step]);
    expect_equal("whether the dummy carried it", record->event == pevkit_event_info(story->carrier),
                 true);
}

static void follow(struct story *story, const struct pevkit_record *record)
{
    expect_at_least("a record's time", record->time, 1);
    if (record->type == PERF_RECORD_LOST)
        skip("this machine switches tasks faster than its rings could be read");
    /* What is older describes the process as the list found it. */
    if (record->type == PERF_RECORD_COMM && record->tid == (uint32_t)gettid() &&
        record->time > story->start_time)
        follow_rename(story, record);
    if (record->type == PERF_RECORD_SAMPLE && record->event == pevkit_event_info(story->cycles))
        story->cycles_at_step[story->step]++;
    if (record->type == PERF_RECORD_SAMPLE && record->event == pevkit_event_info(story->switches))
        follow_switch(story, record);
}

/* Gives the breaks in the chains that no hidden task explains. */
static size_t tell_story(bool has_cycles)
{
    struct story story = {0};
    open_list(&story, has_cycles ? "cycles:u" : "task-clock:u");
    act_out(&story);
    for (;;) {
        const struct pevkit_record *record;
        expect_ok(pevkit_event_list_next(story.list, &record));
        if (!record)
            break;
        follow(&story, record);
    }
    expect_equal("renames", story.step, STEPS);
    expect_at_least("samples before the first rename", story.cycles_at_step[0], 1);
    expect_equal("samples between the second and the third", story.cycles_at_step[2], 0);
    expect_at_least("samples after the fourth", story.cycles_at_step[4], 1);
    expect_at_least("switches away from the thread", story.own_switches, 3);
    if (story.hides_tasks)
        note("not judged: %zu switches away from other tasks, some of which the kernel hides",
             story.breaks);
    pevkit_event_list_destroy(story.list);
    hash_map_deinit(&story.running_by_cpu);
    hash_map_deinit(&story.seen_leaving);
    return story.hides_tasks ? 0 : story.breaks;
}

CHECK("track.switch",
      "In a merged stream, renames, samples and each CPU's switches tell one story.")
{
    tracepoint_id("sched/sched_switch");
    need_sample_rate(RATE);
    bool has_cycles = machine_has_counters();
    note("sampled %s", has_cycles ? "cycles" : "task-clock for cycles");
    /* A task that leaves a sandbox during the run breaks a chain once; a fault does so again. */
    size_t breaks = tell_story(has_cycles);
    for (int retry = 0; breaks && retry < 2; retry++)
        breaks = tell_story(has_cycles);
    expect_equal("breaks in the CPUs' chains of switches", breaks, 0);
}
