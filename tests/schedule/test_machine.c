#include "record/thread_marks.h"
#include "schedule/story.h"

static const struct story_interval *wait_of(const struct story *story, uint32_t id)
{
    vector_for_each(told, &story->told)
        if (told->interval.thread->kernel_id == id && told->interval.state == SCHEDULE_RUNNABLE)
            return told;
    fail_msg("%u never waited", id);
    abort();
}

static void name_thread(struct story *story, uint64_t time, uint32_t id, uint16_t marks)
{
    story_add(story, time, 0, id,
              (struct pevkit_record){.type = PERF_RECORD_COMM, .misc = marks, .comm.name = "n"});
}

TEST(intervals_reach_both_ends_of_the_recording)
{
    struct story *story = story_begin(false);
    name_thread(story, 5, 9, 0);
    story_wake(story, 10, 0, 1, 3);
    story_wake(story, 20, 0, 1, 2);
    story_switch(story, 30, 0, 1, ON_DISK, 2);
    story_switch(story, 50, 0, 2, PREEMPTED, 3);
    story_switch(story, 60, 0, 3, DEAD, 2);
    story_wake(story, 70, 0, 2, 4);
    assert_ok(schedule_finish(story->schedule));
    assert_string_equal(story_of(story, 1), "R10-30 b30-70");
    assert_string_equal(story_of(story, 2), "b10-20 q20-30 R30-50 q50-60 R60-70");
    assert_string_equal(story_of(story, 3), "b10-10 q10-50 R50-60");
    assert_string_equal(story_of(story, 9), "b10-70");
    assert_int_equal(wait_of(story, 2)->interval.wake.waker->kernel_id, 1);
    assert_int_equal(schedule_totals(story->schedule)->breaks, 0);
}

TEST(a_wait_is_blamed_on_the_cpu_that_it_was_queued_on_and_never_on_idle)
{
    struct story *story = story_begin(false);
    story_switch(story, 10, 1, 5, ASLEEP, 0);
    story_wake(story, 10, 0, 1, 2);
    story_trace(story, 90, 1, MIGRATE, (struct story_raw){.id = 2, .state_or_cpu = 0});
    story_switch(story, 100, 1, 0, QUEUED, 2);
    assert_int_equal(wait_of(story, 2)->holder->kernel_id, 1);
    assert_int_equal(wait_of(story, 2)->holder_ns, 80);
    assert_int_equal(wait_of(story, 2)->idle_ns, 10);
}

TEST(a_break_is_unknown_time_for_both_threads)
{
    struct story *story = story_begin(false);
    story_wake(story, 10, 0, 1, 2);
    story_wake(story, 10, 0, 1, 3);
    story_switch(story, 20, 0, 1, ASLEEP, 2);
    story_switch(story, 90, 0, 3, ASLEEP, 0);
    assert_ok(schedule_finish(story->schedule));
    assert_string_equal(story_of(story, 2), "b10-10 q10-20 ?20-90");
    assert_string_equal(story_of(story, 3), "b10-10 q10-20 ?20-90 R90-90 b90-90");
    assert_int_equal(schedule_totals(story->schedule)->breaks, 1);
}

TEST(a_second_wake_up_shows_a_turn_that_was_not_written)
{
    struct story *story = story_begin(false);
    story_wake(story, 10, 0, 1, 2);
    story_wake(story, 80, 0, 1, 2);
    story_switch(story, 90, 0, 1, ASLEEP, 2);
    assert_string_equal(story_of(story, 2), "b10-10 ?10-80 q80-90");
}

TEST(a_loss_spoils_waits_everywhere_but_turns_only_on_its_cpu)
{
    struct story *story = story_begin(false);
    story_switch(story, 10, 0, 1, ASLEEP, 2);
    story_switch(story, 10, 1, 3, ASLEEP, 4);
    story_add(story, 50, 1, 0, (struct pevkit_record){.type = PERF_RECORD_LOST, .lost.count = 7});
    story_wake(story, 60, 0, 2, 1);
    story_switch(story, 70, 0, 2, ASLEEP, 1);
    story_switch(story, 70, 1, 4, ASLEEP, 0);
    assert_string_equal(story_of(story, 1), "R10-10 ?10-60 q60-70");
    assert_string_equal(story_of(story, 2), "?10-10 R10-70");
    assert_string_equal(story_of(story, 4), "?10-10 ?10-70 R70-70");
    assert_int_equal(schedule_totals(story->schedule)->lost_records, 7);
    assert_int_equal(schedule_totals(story->schedule)->breaks, 0);
}

TEST(a_wake_up_may_come_before_the_switch_out)
{
    struct story *story = story_begin(false);
    story_wake(story, 10, 0, 1, 7);
    story_wake(story, 19, 1, 2, 1);
    story_switch(story, 20, 0, 1, ASLEEP, 0);
    story_switch(story, 30, 0, 0, QUEUED, 1);
    assert_string_equal(story_of(story, 1), "R10-20 b20-20 q20-30");
    assert_int_equal(wait_of(story, 1)->interval.wake.waker->kernel_id, 2);
}

TEST(a_thread_older_than_the_recording_is_one_thread_in_a_namespace)
{
    struct story *story = story_begin(false);
    story->id_offset = 100;
    name_thread(story, 5, 2, 0);
    story_wake(story, 10, 0, 1, 2);
    story_switch(story, 20, 0, 1, ASLEEP, 2);
    story_switch(story, 30, 0, 2, ASLEEP, 0);
    assert_ok(schedule_finish(story->schedule));
    assert_string_equal(story_of(story, 2), "b10-10 q10-20 R20-30 b30-30");
    assert_true(schedule_find_thread(story->schedule, 102)->is_target);
    assert_false(schedule_find_thread(story->schedule, 101)->is_target);
}

TEST(an_id_reused_after_an_unseen_exit_is_a_new_thread)
{
    struct story *story = story_begin(false);
    story_switch(story, 10, 0, 2, ASLEEP, 1);
    story_trace(story, 40, 0, WAKEUP_NEW, (struct story_raw){.current = 1, .id = 2});
    story_switch(story, 50, 0, 1, ASLEEP, 2);
    assert_string_equal(story_of(story, 2), "R10-10 ?10-40 | q40-50");
}

static void add_switch_record(struct story *story, uint64_t time, uint32_t id, bool out)
{
    story_add(story, time, 0, id,
              (struct pevkit_record){.type = PERF_RECORD_SWITCH, .context_switch.out = out});
}

TEST(switch_records_follow_only_measured_threads)
{
    struct story *story = story_begin(true);
    name_thread(story, 10, 1, 0);
    name_thread(story, 10, 2, MARK_QUEUED);
    name_thread(story, 10, 3, MARK_BYSTANDER);
    add_switch_record(story, 20, 1, false);
    add_switch_record(story, 30, 1, true);
    story_wake(story, 40, 1, 8, 1);
    story_wake(story, 40, 1, 8, 3);
    add_switch_record(story, 50, 1, false);
    assert_ok(schedule_finish(story->schedule));
    assert_string_equal(story_of(story, 1), "b10-20 R20-30 b30-40 q40-50 R50-50");
    assert_string_equal(story_of(story, 2), "R10-50");
    assert_string_equal(story_of(story, 3), "");
}

/* Thread 2 exits while thread 1 waits for it. */
static struct story *story_of_an_exit(uint32_t id_offset)
{
    struct story *story = story_begin(true);
    story->id_offset = id_offset;
    name_thread(story, 10, 1, 0);
    name_thread(story, 10, 2, 0);
    add_switch_record(story, 20, 1, false);
    story_switch(story, 30, 0, 1, ASLEEP, 2);
    add_switch_record(story, 30, 1, true);
    add_switch_record(story, 30, 2, false);
    story_wake(story, 35, 0, 2, 9);
    story_add(story, 40, 0, 2, (struct pevkit_record){.type = PERF_RECORD_EXIT});
    return story;
}

static const struct schedule_thread *waker_of_the_joiner(struct story *story)
{
    assert_ok(schedule_finish(story->schedule));
    assert_string_equal(story_of(story, 2), "b10-30 R30-40");
    return wait_of(story, 1)->interval.wake.waker;
}

TEST(a_thread_is_still_itself_after_its_exit_record)
{
    for (uint32_t round = 0; round < 4; round++) {
        struct story *story = story_of_an_exit(round % 2 * 100);
        const struct schedule_thread *leaver = vector_last(&story->told).interval.thread;
        story_wake(story, 45, 1, 8, 2);
        name_thread(story, 50, 2, MARK_BYSTANDER);
        bool is_reaped = round >= 2;
        uint32_t id = is_reaped ? PEVKIT_UNKNOWN_ID : 2 + story->id_offset;
        struct story_raw raw = {.current = 2, .id = 1};
        assert_ok(
            schedule_add(story->schedule,
                         &(struct pevkit_record){.type = PERF_RECORD_SAMPLE,
                                                 .event = &story->events[WAKING],
                                                 .time = 50,
                                                 .pid = id,
                                                 .tid = id,
                                                 .sample = {.raw = &raw, .raw_size = sizeof raw}}));
        assert_ptr_equal(waker_of_the_joiner(story), leaver);
    }
}

TEST(a_stranger_may_take_over_its_id)
{
    struct story *story = story_of_an_exit(0);
    story_trace(story, 45, 1, WAKEUP_NEW, (struct story_raw){.current = 8, .id = 2});
    story_wake(story, 50, 0, 2, 1);
    assert_false(waker_of_the_joiner(story)->is_target);

    story = story_of_an_exit(0);
    story_wake(story, UINT64_C(60000000000), 0, 2, 1);
    assert_false(waker_of_the_joiner(story)->is_target);
}

static void add_random_record(struct story *story, uint64_t time, uint64_t *seed)
{
    static const uint32_t types[] = {PERF_RECORD_SWITCH, PERF_RECORD_SWITCH, PERF_RECORD_FORK,
                                     PERF_RECORD_EXIT,   PERF_RECORD_COMM,   PERF_RECORD_LOST};
    static const uint32_t states[] = {QUEUED, ASLEEP, ON_DISK, DEAD, PREEMPTED};
    uint32_t cpu = random_next(seed) % 16 ? (uint32_t)(random_next(seed) % 3) : PEVKIT_UNKNOWN_ID;
    uint32_t id = (uint32_t)(random_next(seed) % 6);
    uint32_t other = (uint32_t)(random_next(seed) % 6);
    if (random_next(seed) % 2) {
        struct story_raw raw = {.current = id, .id = other, .next_id = other};
        raw.state_or_cpu = states[random_next(seed) % COUNT_OF(states)];
        story_trace(story, time, cpu, random_next(seed) % STORY_EVENT_COUNT, raw);
        return;
    }
    struct pevkit_record record = {.type = types[random_next(seed) % COUNT_OF(types)],
                                   .pid = other};
    record.task.parent_tid = other;
    if (record.type == PERF_RECORD_COMM) {
        record.comm.name = "a name that is longer than the kernel's";
        record.comm.exec = random_next(seed) % 2;
    } else if (record.type == PERF_RECORD_SWITCH) {
        record.context_switch.out = random_next(seed) % 2;
    }
    story_add(story, time, cpu, id, record);
}

TEST(any_records_give_intervals_without_gap_or_overlap)
{
    for (uint64_t round = 1; round <= 400; round++) {
        uint64_t seed = round;
        struct story *story = story_begin(round % 2);
        story->id_offset = round % 4 < 2 ? 0 : 2;
        enum {
            RECORDS = 300
        };
        for (uint64_t i = 1; i <= RECORDS; i++)
            add_random_record(story, 10 * i + random_next(&seed) % 15, &seed);
        assert_ok(schedule_finish(story->schedule));
        struct schedule_interval latest[3 * RECORDS] = {0};
        vector_for_each(told, &story->told) {
            struct schedule_interval *before = &latest[told->interval.thread->serial];
            assert_in_range(told->interval.state, SCHEDULE_UNKNOWN, SCHEDULE_BLOCKED);
            assert_true(told->interval.start <= told->interval.end);
            assert_true(told->holder_ns + told->idle_ns <=
                        told->interval.end - told->interval.start);
            assert_true(!before->thread || before->end == told->interval.start);
            assert_true(before->after < SCHEDULE_ABSENT);
            *before = told->interval;
        }
        assert_true(story->told.count > 0);
    }
}

TEST_MAIN(CASE(intervals_reach_both_ends_of_the_recording),
          CASE(a_wait_is_blamed_on_the_cpu_that_it_was_queued_on_and_never_on_idle),
          CASE(a_break_is_unknown_time_for_both_threads),
          CASE(a_second_wake_up_shows_a_turn_that_was_not_written),
          CASE(a_loss_spoils_waits_everywhere_but_turns_only_on_its_cpu),
          CASE(a_wake_up_may_come_before_the_switch_out),
          CASE(a_thread_older_than_the_recording_is_one_thread_in_a_namespace),
          CASE(an_id_reused_after_an_unseen_exit_is_a_new_thread),
          CASE(switch_records_follow_only_measured_threads),
          CASE(a_thread_is_still_itself_after_its_exit_record),
          CASE(a_stranger_may_take_over_its_id),
          CASE(any_records_give_intervals_without_gap_or_overlap))
