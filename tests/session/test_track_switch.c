/* Several events with different scopes and lifetimes in one list, merged by time. */
#include "base/hash_map.h"
#include "measuring.h"
#include <sys/prctl.h>

static void spin_and_sleep(void)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + 50 * NS_PER_MS;
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    usleep(50000);
}

static void rename_thread(int step)
{
    assert_int_equal(prctl(PR_SET_NAME, format("step %d", step)), 0);
}

static uint32_t raw_field(const struct pevkit_record *record, const char *name)
{
    const char *field = strstr(record->event->tracepoint_format, name);
    assert_non_null(field);
    size_t offset = strtoul(strstr(field, "offset:") + strlen("offset:"), NULL, 10);
    uint32_t value;
    assert_true(offset + sizeof value <= record->sample.raw_size);
    memcpy(&value, (const char *)record->sample.raw + offset, sizeof value);
    return value;
}

struct story {
    const struct pevkit_event_info *cycles;
    const struct pevkit_event_info *switches;
    const struct pevkit_event_info *carrier;
    uint64_t start_time;
    int step;
    size_t cycles_at_step[5];
    size_t switch_count;
    struct hash_map running_by_cpu;
    struct hash_map seen_leaving;    /* by tid */
    struct hash_map left_unrecorded; /* by tid */
};

static void follow_switch(struct story *story, const struct pevkit_record *record)
{
    const struct hash_entry *running = hash_map_find(&story->running_by_cpu, record->cpu);
    uint32_t leaving = raw_field(record, " prev_pid;");
    assert_ok(hash_map_put(&story->seen_leaving, leaving, 1));
    if (running && running->value != leaving)
        assert_ok(hash_map_put(&story->left_unrecorded, running->value, 1));
    assert_ok(hash_map_put(&story->running_by_cpu, record->cpu, raw_field(record, " next_pid;")));
    story->switch_count++;
}

/*
 * Some sandboxes' kernels write no sample at all while one of their own tasks runs, for perf as
 * for us. Only a task that was never once seen to leave may break a CPU's chain.
 */
static void check_chains(struct story *story)
{
    hash_map_for_each(task, &story->left_unrecorded) {
        assert_null(hash_map_find(&story->seen_leaving, task->key));
        assert_int_not_equal(task->key, gettid());
        print_message("the kernel reported no switch away from task %d\n", (int)task->key);
    }
    hash_map_deinit(&story->running_by_cpu);
    hash_map_deinit(&story->seen_leaving);
    hash_map_deinit(&story->left_unrecorded);
}

static void follow(struct story *story, const struct pevkit_record *record)
{
    assert_int_not_equal(record->type, PERF_RECORD_LOST);
    /* What is older describes the process as the list found it. */
    if (record->type == PERF_RECORD_COMM && record->time > story->start_time) {
        assert_int_equal(record->tid, gettid());
        assert_ptr_equal(record->event, story->carrier);
        story->step++;
        assert_in_range(story->step, 1, 4);
        assert_string_equal(record->comm.name, format("step %d", story->step));
    }
    if (record->type == PERF_RECORD_SAMPLE && record->event == story->cycles)
        story->cycles_at_step[story->step]++;
    if (record->type == PERF_RECORD_SAMPLE && record->event == story->switches)
        follow_switch(story, record);
}

static void act_out(struct pevkit_event_list *list, struct pevkit_event *clock,
                    struct pevkit_event *cycles)
{
    assert_ok(pevkit_event_list_enable(list));
    assert_ok(pevkit_event_disable(clock));
    spin_and_sleep();
    rename_thread(1);
    assert_ok(pevkit_event_disable(cycles));
    rename_thread(2);
    spin_and_sleep();
    rename_thread(3);
    assert_ok(pevkit_event_enable(cycles));
    rename_thread(4);
    spin_and_sleep();
    assert_ok(pevkit_event_list_disable(list));
}

static void track_switches(const char *cycles_name)
{
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *list = new_list("cpu-clock:u");
    struct pevkit_event *clock = pevkit_event_list_get(list, 0);
    struct pevkit_event *cycles;
    struct pevkit_event *switches;
    struct pevkit_event *dummy;
    assert_ok(pevkit_event_list_add(list, cycles_name, &cycles));
    if (error_discard(pevkit_event_list_add(list, "sched:sched_switch", &switches)))
        skip_because("sched:sched_switch is not available to this user");
    assert_ok(pevkit_event_list_add(list, "dummy:u", &dummy));
    pevkit_event_set_flags(switches, PEVKIT_EVENT_SYSTEM_WIDE | PEVKIT_EVENT_IMMEDIATE);
    pevkit_event_set_flags(dummy, PEVKIT_EVENT_CARRIER);
    pevkit_event_attr(dummy)->sample_period = 1;
    assert_ok(pevkit_event_list_move(list, cycles, 0));

    /* A busy machine can switch more often than a ring holds. */
    open_or_skip(list, session, OPEN_OPTIONS(.frequency = 4000, .drain_in_background = true));
    assert_ok(pevkit_event_list_map(list, 0));
    assert_ptr_equal(pevkit_event_list_get(list, 0), cycles);
    assert_false(pevkit_event_attr(cycles)->comm || pevkit_event_attr(cycles)->mmap);
    struct story story = {pevkit_event_info(cycles), pevkit_event_info(switches),
                          pevkit_event_info(dummy), .start_time = clock_now_ns()};
    act_out(list, clock, cycles);

    for (const struct pevkit_record *record; (record = next_record(list));) {
        assert_int_not_equal(record->time, 0);
        follow(&story, record);
    }
    check_chains(&story);
    assert_int_equal(story.step, 4);
    assert_int_not_equal(story.cycles_at_step[0], 0);
    assert_int_equal(story.cycles_at_step[2], 0);
    assert_int_not_equal(story.cycles_at_step[4], 0);
    assert_true(story.switch_count >= 6);
}

TEST(tracks_switches_beside_task_clock)
{
    track_switches("task-clock:u");
}

TEST(tracks_switches_beside_cycles)
{
    track_switches("cycles:u");
}

TEST_MAIN(CASE(tracks_switches_beside_task_clock), CASE(tracks_switches_beside_cycles))
